select run, task, photo_id, label_id, x, y, w, h, class, preferred
from wanted
join steps.runs using (run)
join labels using (dataset, task, photo_id)
where not iscrowd
order by label_id
