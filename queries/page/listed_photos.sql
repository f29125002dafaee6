-- Every photo that a dataset or an enrolment names, newest first.
with kinds as (select kind, name, coalesce((entry ->> '$.features.depth')::boolean, false) as depth from steps.entries)
select image_id, dataset, photo_id, steps.own_name(file_name, path) as file_name, path, width, height, depth, added_at
from photos
join kinds on kind = 'dataset' and name = dataset
where image_id is not null and path is not null
union all
select image_id, null, null, file_name, path, width, height, depth, max(created_at)
from (select model, enrolment_id from enrolments)
join steps.enrolment_rows using (enrolment_id)
join kinds on kind = 'model' and name = model
where path is not null
group by all
order by added_at desc, file_name, path
