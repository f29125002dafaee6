select distinct task, photo_id, box_id from labels where dataset = $dataset and preferred and not iscrowd
