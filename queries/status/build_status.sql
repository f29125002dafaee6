-- Each dataset's latest build, if it has not finished: it is running, was stopped, or could not reach its files.
select dataset, built, failed, to_build, updated_at, incomplete
from builds
qualify started_at = max(started_at) over (partition by dataset) and finished_at is null
order by dataset
