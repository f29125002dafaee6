-- pycocotools breaks ties between equal scores by image id.
select photo_id, row_number() over (order by try_cast(source_id as hugeint), source_id, file_name, photo_id) as place
from steps.current_photos
where dataset = $dataset
