-- One row a run, task and photo, with the boxes as lists. The latest attempt up to the run's revision counts.
create view steps.current_predictions as
with shown as (
    select run_key, task, photo_id, max(attempt) as attempt, run, dataset
    from stored.predictions as p
    join steps.runs using (run_key)
    left join steps.absent_photos using (photo_id)
    where p.revision <= runs.revision and list_contains(runs.tasks, task)
        and (retired is null or (not retired and boxes <> 'detected'))
    group by all
)
select run, dataset, p.*
from stored.predictions as p
join shown using (run_key, task, photo_id, attempt);

create view predictions as
select
    run, task, photo_id, path, unnest(box_id) as box_id,
    unnest(x) as x, unnest(y) as y, unnest(w) as w, unnest(h) as h,
    unnest(score) as score, unnest(selected) as selected, unnest(class) as class, generate_subscripts(box_id, 1) as rank
from steps.current_predictions
left join photos using (dataset, photo_id);

-- Once a photo's file is gone, so are its detected boxes, and its labels count as missed.
create view matches as
with listed as (
    select run, m.*, retired is not null and boxes = 'detected' as unseen
    from stored.matches as m
    join steps.runs using (match_set)
    left join steps.absent_photos using (photo_id)
    where retired is not true
)
select
    run, task, photo_id, if(unseen, null, box_id) as box_id, label_id, if(unseen, null, score) as score,
    if(unseen, null, selected) as selected, class, area, if(unseen, null, iou) as iou,
    if(unseen, 'missed', outcome) as outcome, if(unseen, null, tie_order) as tie_order,
    if(unseen, null, hits) as hits, if(unseen, null, ignored) as ignored, positive_photo
from listed
where not unseen or outcome in ('hit', 'missed');

-- What a photo's scores rest on, besides the run's settings and the task's entry. Null: it cannot be scored.
create view steps.bases as
select dataset, photo_id, 'detected' as boxes, image_id as basis
from photos
union all
select dataset, photo_id, 'true', md5(concat_ws(' ', image_id, drawn))
from photos
left join (
    select dataset, photo_id, string_agg(concat(box_id, class), ' ' order by box_id) as drawn
    from steps.true_boxes
    group by all
) using (dataset, photo_id)
union all
select dataset, photo_id, 'imported', 'imported'
from photos;

-- What a run read for each of its pairs: the photo's bytes then, and the task's entry.
create view run_inputs as
select
    run, task, photo_id, path,
    case when boxes = 'detected' then p.basis when boxes = 'true' and p.basis = b.basis then image_id end as image_id,
    entry_id, seen_in_training, p.basis is distinct from b.basis as changed
from steps.current_predictions as p
join steps.runs using (run, dataset)
left join steps.bases as b using (dataset, photo_id, boxes)
left join photos using (dataset, photo_id);

create view steps.coverage as
select
    run, task,
    count(*) as photos,
    count(*) filter (b.basis is null) as photos_missing,
    count(*) filter (p.seen_in_training) as photos_seen_in_training,
    bool_or(b.basis is distinct from p.basis) as stale
from steps.runs as r
join pairs using (dataset)
join steps.bases as b using (dataset, photo_id, boxes)
left join steps.current_predictions as p using (run, task, photo_id)
where all_tasks or list_contains(r.tasks, task)
group by all;

create view steps.stale_runs as
select run, r.label_set is distinct from d.label_set or coalesce(uncovered, false) as stale
from steps.runs as r
join steps.datasets as d using (dataset)
left join (select run, bool_or(stale) as uncovered from steps.coverage group by run) using (run);

create view runs as
select
    run as name, r.* exclude (match_set),
    settings ->> '$.features.detector_id' as detector, settings ->> '$.features.encoders[*].id' as encoders,
    coalesce(photos, 0) as photos, coalesce(predictions, 0) as predictions, stale
from steps.runs as r
join steps.stale_runs using (run)
left join (
    select run, count(distinct photo_id) as photos, sum(len(selected))::bigint as predictions
    from steps.current_predictions
    group by run
) using (run);
