select photo_id, place from steps.photo_order where dataset = $dataset
