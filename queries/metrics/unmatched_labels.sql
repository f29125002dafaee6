select task, photo_id, label_id, x, y, w, h, class, preferred, iscrowd, area, difficult
from steps.run_labels
semi join wanted using (task, photo_id)
order by label_id
