-- Each dataset's latest build.
select dataset, built, failed, to_build, started_at, updated_at, finished_at, incomplete
from builds
qualify started_at = max(started_at) over (partition by dataset)
order by finished_at is not null, started_at desc
