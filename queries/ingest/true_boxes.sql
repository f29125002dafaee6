select distinct image_id, box_id, x, y, w, h
from steps.true_boxes
where dataset = $dataset and image_id in (select image_id from wanted)
order by all
