select task, photo_id, box_id, x, y, w, h, iscrowd from labels where dataset = $dataset and preferred
