select photo_id, task, x, y, w, h, class, preferred, iscrowd, area, source_id, label_id
from labels
where dataset = $dataset
order by label_id
