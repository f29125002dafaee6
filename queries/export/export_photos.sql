-- Each photo of a dataset, with the tasks that `$run` answered for it, or without a run those that it is judged on.
select photo_id, file_name, source_id, width, height, path, place, coalesce(tasks, []) as tasks
from photos
left join (select distinct photo_id, true as judged from pairs where dataset = $dataset) using (photo_id)
join steps.photo_order using (dataset, photo_id)
left join (
    select photo_id, list_sort(list(task)) as tasks
    from (
        select photo_id, task from pairs where dataset = $dataset and $run is null
        union all
        select photo_id, task from steps.current_predictions where run = $run
    )
    group by photo_id
) using (photo_id)
where dataset = $dataset
order by judged nulls last, place
