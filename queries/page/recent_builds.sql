-- Each dataset's latest build. Files that failed as it listed them never were in its record, so they are added.
with latest as (from builds qualify started_at = max(started_at) over (partition by dataset))
select
    name, dataset, built, failed + unread as failed, to_build + unread as to_build,
    started_at, updated_at, finished_at, incomplete
from latest as b, lateral (
    select count(*) as unread
    from failures as f
    where f.dataset = b.dataset and f.stage = 'read' and f.time <= b.started_at
        and coalesce(starts_with(replace(f.path, '\', '/') || '/', replace(b.photos, '\', '/') || '/'), true)
)
order by finished_at is not null, started_at desc
