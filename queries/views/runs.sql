create view steps.run_tasks as
select run, dataset, boxes, run_key, revision, label_set, match_set, unnest(tasks) as task from steps.runs;

-- One row a run, task and photo, with the boxes as lists. The latest attempt up to the run's revision counts.
-- The lists only pass through joins with smaller tables, so a query need not hold them in memory.
create view steps.latest_predictions as
select run, dataset, boxes, p.*
from stored.predictions as p
join steps.run_tasks as r using (run_key, task)
anti join (
    select run as of_run, task as of_task, photo_id as of_photo, attempt as later
    from stored.predictions as l
    join steps.runs using (run_key)
    where attempt > 1 and l.revision <= runs.revision
) on of_run = run and of_task = p.task and of_photo = p.photo_id and later > p.attempt
where p.revision <= r.revision;

-- Once a photo's file is gone, so are its detected boxes.
create view steps.current_predictions as
select p.* exclude (boxes)
from steps.latest_predictions as p
left join steps.absent_photos using (photo_id)
where retired is null or (not retired and boxes <> 'detected');

create view predictions as
select
    run, task, photo_id, path, unnest(box_id) as box_id,
    unnest(x) as x, unnest(y) as y, unnest(w) as w, unnest(h) as h,
    unnest(score) as score, unnest(selected) as selected, unnest(class) as class, generate_subscripts(box_id, 1) as rank
from steps.current_predictions
left join (select photo_id, path from photos) using (photo_id);

-- pycocotools breaks ties between equal scores by image id.
create view steps.photo_order as
select
    dataset, photo_id,
    row_number() over (partition by dataset order by try_cast(source_id as hugeint), source_id, file_name, photo_id) as place
from steps.current_photos;

-- The labels that some run is matched with.
create view steps.run_labels as
select l.*, preferred and not iscrowd as positive, difficult is not null as difficult
from stored.labels as l
left join (
    select name as label_set, unnest(entry ->> '$.difficult[*]')::bigint as label_id, true as difficult
    from steps.entries
    where kind = 'label_set'
) using (label_set, label_id)
where label_set in (select label_set from steps.runs);

create view steps.labelled_pairs as
select
    label_set, task, photo_id, count(*) filter (positive) as positives,
    bit_xor(md5_number(concat_ws(' ', label_id, box_id, area, class, preferred, iscrowd, difficult))) as digest
from steps.run_labels
group by all;

-- The key of a pair's rows in `stored.matches` stands for its predictions and its labels, so only a pair that changes is
-- matched again. A run whose `match_set` is not its key has one key for all pairs, and a row for every prediction.
create view steps.match_keys as
select
    run, task, photo_id, attempt, positives, match_set = r.run_key as by_pair,
    if(by_pair, r.run_key || '/' || md5(concat_ws(' ', task, photo_id, attempt, p.revision, hex(digest)))[:16], match_set) as key
from steps.latest_predictions as p
join steps.run_tasks as r using (run, task)
join steps.labelled_pairs using (label_set, task, photo_id);

create view steps.unmatched_pairs as
select k.*
from steps.match_keys as k
anti join stored.matches as m on m.match_set = key and m.task = k.task and m.photo_id = k.photo_id
where by_pair or positives > 0;

-- The predictions that touch a label, or that AP ignores. `rank` counts from 0.
create view steps.outcomes as
select
    run, k.task, k.photo_id, tie_order % 100 as rank, box_id, label_id, score, selected, class, area, iou, outcome, hits,
    ignored
from steps.match_keys as k
join stored.matches as m on m.match_set = key and m.task = k.task and m.photo_id = k.photo_id
join steps.runs using (run)
left join steps.absent_photos as a on a.photo_id = k.photo_id
where score is not null and (outcome <> 'background' or ignored & 1 = 1)
    and (retired is null or (not retired and boxes <> 'detected'));

-- Of a prediction that touches no label: the bits of the sizes that it lacks, and bit 40 unless it is selected.
create macro steps.ignored_bits(area, selected) as
(1023::bigint << 10) * (area > 32 ** 2)::int + (1023::bigint << 20) * (area not between 32 ** 2 and 96 ** 2)::int
+ (1023::bigint << 30) * (area < 96 ** 2)::int + (1::bigint << 40) * (not selected)::int;

create view matches as
with predicted as (
    select
        run, task, photo_id, place, coalesce(positives, 0) > 0 as positive_photo,
        unnest(box_id) as box_id, unnest(score) as score, unnest(selected) as selected, unnest(class) as class,
        unnest(w) * unnest(h) as area, generate_subscripts(score, 1) - 1 as rank
    from steps.current_predictions
    join (select run, label_set from steps.runs) using (run)
    semi join (select label_set, photo_id, unnest(tasks) as task from stored.judged) using (label_set, task, photo_id)
    left join steps.labelled_pairs using (label_set, task, photo_id)
    left join (select photo_id, place from steps.photo_order) using (photo_id)
)
select
    run, task, photo_id, p.box_id, label_id, p.score, p.selected, coalesce(o.class, p.class) as class,
    coalesce(o.area, p.area) as area, coalesce(iou, 0) as iou, coalesce(outcome, 'background') as outcome,
    place * 100 + rank as tie_order, coalesce(hits, 0) as hits,
    coalesce(ignored, steps.ignored_bits(p.area, p.selected)) as ignored, positive_photo
from predicted as p
left join steps.outcomes as o using (run, task, photo_id, rank)
where rank < 100
union all by name
select run, task, photo_id, label_id, class, area, 'missed' as outcome, true as positive_photo
from steps.run_labels
join steps.run_tasks using (label_set, task)
anti join steps.retired_photos using (photo_id)
anti join (select run, label_id from steps.outcomes where outcome = 'hit') using (run, label_id)
where positive;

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

-- Each pair that a run is measured on. It is stale unless it was scored as it is now, and matched with today's labels.
create view steps.pair_states as
select
    run, task, photo_id, coalesce(positives, 0) as positives, b.basis is null as missing, p.seen_in_training,
    b.basis is distinct from p.basis or unmatched is not null or r.label_set is distinct from d.label_set as stale
from steps.runs as r
join steps.datasets as d using (dataset)
join pairs using (dataset)
join steps.bases as b using (dataset, photo_id, boxes)
left join (select run as own_run, unnest(tasks) as own_task from steps.runs) on own_run = run and own_task = pairs.task
left join (select run, task, photo_id, basis, seen_in_training from steps.current_predictions) as p
    using (run, task, photo_id)
left join (select run, task, photo_id, true as unmatched from steps.unmatched_pairs) using (run, task, photo_id)
left join (select run, task, photo_id, positives from steps.labelled_pairs join steps.runs using (label_set))
    using (run, task, photo_id)
where all_tasks or own_task is not null;

create view steps.coverage as
select
    run, task, sum(positives)::bigint as positives, count(*) as photos, count(*) filter (missing) as photos_missing,
    count(*) filter (seen_in_training) as photos_seen_in_training, bool_or(bool_or(stale)) over (partition by run) as stale
from steps.pair_states
group by run, task;

create view steps.stale_runs as
select run, r.label_set is distinct from d.label_set or coalesce(uncovered, false) as stale
from steps.runs as r
join steps.datasets as d using (dataset)
left join (select run, bool_or(stale) as uncovered from steps.pair_states group by run) using (run);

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
