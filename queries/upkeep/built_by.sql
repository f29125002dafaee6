-- The photos that a finished build saw as they are now, under the dataset's settings, so that they must have features.
select photo_id
from steps.current_photos as p
where dataset = $dataset and updated_at < (
    select max(started_at)
    from builds
    where dataset = $dataset and finished_at is not null and built + failed = to_build
        and updated_at > (select created_at from steps.entries where kind = 'dataset' and name = $dataset)
        and settings = (select entry -> '$.features' from steps.entries where kind = 'dataset' and name = $dataset)
)
