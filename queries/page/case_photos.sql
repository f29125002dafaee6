select photo_id, image_id, steps.own_name(file_name, path) as file_name, width, height
from photos
where photo_id in (select photo_id from wanted)
