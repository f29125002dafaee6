-- The boxes in `wanted` that the dataset has, or that one of its imported runs has.
select distinct on (photo_id, box_id) photo_id, box_id, x, y, w, h, class
from (
    select photo_id, box_id, x, y, w, h, class, 0 as preference from boxes where dataset = $dataset
    union all
    select photo_id, box_id, x, y, w, h, class, 1
    from predictions
    where run in (select run from steps.runs where dataset = $dataset and boxes = 'imported')
)
semi join wanted using (photo_id, box_id)
order by photo_id, box_id, preference
