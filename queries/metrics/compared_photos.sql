-- The photos that runs are measured on for the tasks in `shared`, and a task whose labels are not the same for all runs.
select run, photo_id, image_id, file_name, namesake, min(task) filter (not alike) as differing
from (
    select *, count(*) over (partition by task, file_name, namesake, positives) = (select count(*) from steps.runs) as alike
    from steps.compared_pairs
    semi join shared using (task)
)
join (select photo_id, image_id from photos) using (photo_id)
group by all
