-- Views for reviewing labels, from where a run's selected boxes and the labels disagree.

-- Selected boxes that no preferred label of their own task explains.
create view steps.unlabelled_boxes as
select run, task, photo_id, box_id, x, y, w, h, score
from (
    select
        run, task, photo_id, unnest(box_id) as box_id, unnest(x) as x, unnest(y) as y, unnest(w) as w, unnest(h) as h,
        unnest(score) as score, unnest(selected) as selected, generate_subscripts(score, 1) - 1 as rank
    from steps.current_predictions
    semi join pairs using (dataset, task, photo_id)
    where list_contains(selected, true)
)
anti join (from steps.outcomes where outcome in ('hit', 'duplicate', 'ignored')) using (run, task, photo_id, rank)
where selected and rank < 100;

create macro steps.shared_area(a, b) as
greatest(least(a.x + a.w, b.x + b.w) - greatest(a.x, b.x), 0) * greatest(least(a.y + a.h, b.y + b.h) - greatest(a.y, b.y), 0);

create macro steps.iou(a, b) as steps.shared_area(a, b) / (a.w * a.h + b.w * b.h - steps.shared_area(a, b));

-- Each preferred label, with the box that hit it, if any.
create view steps.scored_labels as
select run, task, photo_id, label_id, box_id, x, y, w, h, score, selected
from steps.run_labels
join steps.run_tasks using (label_set, task)
semi join (select run, task, photo_id from steps.current_predictions) using (run, task, photo_id)
left join (select run, label_id, score, selected from steps.outcomes where outcome = 'hit') using (run, label_id)
where positive;

-- A label and a box of another task in its place, which the run likes better.
create view steps.rivals as
select
    run, l.task, photo_id, label_id, l.box_id, l.x, l.y, l.w, l.h, l.score,
    b.task as predicted_task, b.box_id as predicted_box_id, b.score as predicted_score
from steps.scored_labels as l
join steps.unlabelled_boxes as b using (run, photo_id)
where coalesce(b.score > l.score, true) and b.task <> l.task and steps.iou(l, b) >= 0.5
qualify row_number() over (partition by run, label_id order by b.score desc, b.task) = 1;

create view confusions as
select run, task, predicted_task, count(*) as labels, count(*) / any_value(positives) as share
from steps.rivals
join (select run, task, count(*) as positives from steps.scored_labels group by all) using (run, task)
group by all;

-- A run overlooks small objects more often than large ones, so of equal suspects the largest comes first.
create view label_issues as
with issues as (
    select
        run, 'wrong' as kind, task, photo_id, label_id, box_id, x, y, w, h, predicted_task,
        predicted_score - coalesce(score, 0) as suspicion
    from steps.rivals
    union all by name
    select run, 'missing' as kind, task, photo_id, box_id, x, y, w, h, task as predicted_task, score as suspicion
    from steps.unlabelled_boxes as b
    anti join steps.rivals as r
        on (r.run, r.predicted_task, r.photo_id, r.predicted_box_id) = (b.run, b.task, b.photo_id, b.box_id)
    union all by name
    select run, 'unsupported' as kind, task, photo_id, label_id, box_id, x, y, w, h, 1 - coalesce(score, 0) as suspicion
    from steps.scored_labels
    anti join steps.rivals using (run, label_id)
    where selected is not true
)
select
    run, kind,
    row_number() over (partition by run, kind order by suspicion desc, w * h desc, task, photo_id, box_id, label_id) as rank,
    suspicion, task, predicted_task, photo_id, path, label_id, box_id, x, y, w, h
from issues
left join (select photo_id, path from photos) using (photo_id);
