-- Each dataset's latest build, if it has not finished: it is running, or it was stopped.
select dataset, built, failed, to_build, updated_at
from builds
qualify started_at = max(started_at) over (partition by dataset) and finished_at is null
order by dataset
