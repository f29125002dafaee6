-- The predictions that are a hit or ignored at some IoU threshold, among all or among the selected ones.
select task, photo_id, rank, hits, ignored
from steps.outcomes
where run = $run and (outcome in ('hit', 'ignored', 'duplicate') or ignored & 1 = 1)
