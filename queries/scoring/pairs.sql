select task, photo_id from pairs where dataset = $dataset
