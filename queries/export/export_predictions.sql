select photo_id, task, x, y, w, h, class, score, selected, rank, box_id
from predictions
where run = $run
order by task, photo_id, rank
