-- An enrolled file that a dataset has is named by where its picture is now.
create view steps.enrolment_rows as
select e.* replace (coalesce(parse_filename(moved_to), e.file_name) as file_name, coalesce(moved_to, e.path) as path)
from stored.enrolments as e
left join (
    select was.image_id, was.path, arg_max(now.path, now.updated_at) as moved_to
    from (from stored.photos semi join stored.enrolments using (image_id, path)) as was
    join steps.current_photos as now using (photo_id)
    where now.path <> was.path and now.message is null
    group by all
) using (image_id, path);

-- One row a model and enrolled box.
create view enrolments as
select
    name as model, enrolment_id, tool, image_id, file_name, path, box_id, x, y, w, h,
    coalesce(purposes[tool], []) as purposes, e.created_at
from (
    select
        name,
        unnest(entry ->> '$.enrolments[*]') as enrolment_id,
        (entry -> '$.purposes')::map(varchar, varchar[]) as purposes
    from steps.entries
    where kind = 'model'
)
join steps.enrolment_rows as e using (enrolment_id)
join (select distinct view_id, box_id, x, y, w, h from stored.enrolled_boxes where rank is null) using (view_id, box_id);
