-- The scores of the `wanted` tasks on their judged, `measured` photos. The range lets DuckDB skip other row groups.
select task, photo_id, score[:100] as score, selected[:100] as selected
from steps.current_predictions
semi join (from pairs semi join wanted using (task) semi join measured using (photo_id)) using (task, photo_id)
where run = $run and task between $first and $last
