select match_set, task, photo_id, box_id, x, y, w, h, score, selected
from stored.predictions
join wanted using (task, photo_id, attempt)
where run_key = $key
