-- Each photo of a dataset, with the tasks that it is judged on, and those that `$run` answered for it.
select photo_id, file_name, source_id, width, height, path, coalesce(judged, []) as judged, coalesce(asked, []) as asked
from photos
left join (select photo_id, list(task order by task) as judged from pairs where dataset = $dataset group by all)
    using (photo_id)
left join (select photo_id, list(task order by task) as asked from steps.current_predictions where run = $run group by all)
    using (photo_id)
where dataset = $dataset
