-- The pairs that each run is measured on. Across datasets, a photo is known by its name in the labels.
with named as (
    select
        dataset, photo_id, file_name,
        row_number() over (partition by dataset, file_name order by path, photo_id) as namesake
    from photos
)
select run, task, photo_id, file_name, namesake, coalesce(positives, 0) as positives
from steps.runs
join pairs using (dataset)
join named using (dataset, photo_id)
left join (
    select dataset, task, photo_id, count(*) as positives from labels where preferred and not iscrowd group by all
) using (dataset, task, photo_id)
where run in (select unnest($runs)) and (all_tasks or list_contains(tasks, task))
