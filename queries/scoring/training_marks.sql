-- A dataset's marks, on the boxes that its settings still choose.
select task, photo_id, image_id, box_id, verdict = 'right' as preferred
from marks
semi join steps.detected_boxes using (dataset, photo_id, box_id)
where dataset = $dataset
order by all
