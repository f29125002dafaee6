-- The rows of `matches` that explain some runs' figures, each with its kind and the AP that it costs its task.
--
-- At a hit whose interpolated precision is p, AP falls short by (1 - p) / positives. The wrong boxes that outrank the hit
-- share p (1 - p) of that, which is to first order what AP would gain without them. The hit itself has the other
-- (1 - p)^2, so one far down the ranking costs nearly as much as a miss. A task's costs are scaled to sum to 1 - AP.
with counted as materialized (
    from matches where run in (select unnest($runs)) and outcome <> 'ignored'
), tasks as (
    select
        run, task,
        average_precision(m) as ap,
        count(*) filter (outcome in ('hit', 'missed')) as positives,
        count(*) filter (outcome = 'hit') as findable,
        min(score) filter (selected) as least_selected
    from counted as m
    group by all
), ranked as (
    select
        *,
        outcome = 'hit' as hit,
        row_number() over ranking as place,
        count(*) filter (outcome = 'hit') over (ranking rows unbounded preceding) as found,
        max(score) filter (selected) over (partition by run, task, photo_id) as best_selected_here
    from counted
    window ranking as (partition by run, task order by score desc nulls last, tie_order, label_id)
), interpolated as (
    select *, max(found / place) filter (hit) over (partition by run, task order by place desc) as p from ranked
), shares as (
    select
        *,
        case
            when outcome = 'missed' then 1
            when hit then (1 - p) ** 2
            else coalesce(
                sum(p * (1 - p) / greatest(place - found, 1)) filter (hit)
                    over (partition by run, task order by place desc),
                0
            )
        end as share
    from interpolated
), explaining as materialized (
    select
        *,
        coalesce(greatest(1 - ap, 0) * share / nullif(sum(share) over (partition by run, task), 0), 0) as cost,
        -- The recall of the better predictions. Past the last hit a prediction changes no AP, so it has none.
        if(score is not null and found - hit::int < findable, (found - hit::int) / positives, null) as reached
    from shares
    join tasks using (run, task)
    where selected or outcome = 'missed' or reached is not null
), confused as (
    select
        run, p.task, photo_id, p.box_id,
        list(distinct l.task order by l.task) as other_tasks
    from predictions as p
    semi join (from explaining where outcome in ('background', 'poor box')) using (run, task, photo_id, box_id)
    join steps.runs using (run)
    join labels as l using (dataset, photo_id)
    where l.task <> p.task and l.preferred and not l.iscrowd
        -- An IoU of a half or more: the intersection is at least a third of the two areas together.
        and 3 * greatest(least(p.x + p.w, l.x + l.w) - greatest(p.x, l.x), 0)
            * greatest(least(p.y + p.h, l.y + l.h) - greatest(p.y, l.y), 0) >= p.w * p.h + l.w * l.h
    group by all
)
select
    run, task, photo_id, box_id, label_id, score, selected, outcome, cost, reached,
    case when other_tasks is not null then 'confusion' when hit and not selected then 'not selected' else outcome end
        as kind,
    coalesce(other_tasks, []) as other_tasks,
    case
        when not hit or selected then null
        when least_selected is null or least_selected > score then 'score'
        when best_selected_here >= score then 'another box in its photo'
        else 'not its score'
    end as passed_over_for
from explaining
left join confused using (run, task, photo_id, box_id)
