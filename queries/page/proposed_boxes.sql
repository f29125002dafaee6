select box_id, x, y, w, h from steps.detected_boxes where dataset = $dataset and photo_id = $photo_id order by rank
