-- The photos of a dataset that can be scored, with what their scores rest on.
select photo_id, image_id, file_name, path, width, height, basis
from photos
join steps.bases using (dataset, photo_id)
where dataset = $dataset and boxes = $boxes and basis is not null
order by photo_id
