-- The predictions for the `wanted` tasks on the `exported` photos. The range lets DuckDB skip other tasks' row groups.
select photo_id, file_name, task, box_id, x, y, w, h, class, score, selected
from steps.current_predictions
semi join wanted using (task)
join exported using (photo_id)
where run = $run and task between $first and $last
order by place, task
