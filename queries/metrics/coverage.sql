-- As `steps.coverage`, for each `slice` of the photos in `measured`.
select
    slice, task, sum(positives)::bigint as positives, count(*) as photos, count(*) filter (missing) as photos_missing,
    count(*) filter (seen_in_training) as photos_seen_in_training,
    bool_or(bool_or(stale)) over (partition by slice) as stale
from steps.pair_states
join measured using (photo_id)
where run = $run
group by slice, task
order by slice, task
