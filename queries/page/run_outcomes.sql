-- The rows of `matches` that explain some runs' figures, each with its kind among the selected boxes.
-- `reached` is the recall of the better predictions. Past the last hit a prediction changes no AP, so it has none.
with ranked as (
    select
        *,
        count(*) filter (outcome = 'hit') over (better rows between unbounded preceding and 1 preceding) as found,
        count(*) filter (outcome = 'hit') over (partition by run, task) as findable,
        count(*) filter (outcome in ('hit', 'missed')) over (partition by run, task) as positives
    from matches
    where run in (select unnest($runs)) and task = coalesce($task, task) and outcome <> 'ignored'
    window better as (partition by run, task order by score desc, tie_order)
)
select
    run, task, photo_id, box_id, label_id, score, outcome,
    case when selected or outcome = 'missed' then outcome when outcome = 'hit' then 'not selected' end as kind,
    if(score is not null and found < findable, found / positives, null) as reached
from ranked
where kind is not null or reached is not null
