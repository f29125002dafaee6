select photo_id, image_id, file_name, width, height from photos where photo_id in (select photo_id from wanted)
