-- The scores of the `wanted` tasks on their judged photos. The range lets DuckDB skip the other tasks' row groups.
select task, photo_id, score[:100] as score, selected[:100] as selected
from steps.current_predictions
semi join (select task, photo_id from pairs semi join wanted using (task)) using (task, photo_id)
where run = $run and task between $first and $last
