-- Each photo that came in the place of one whose labels are set aside.
select
    new.photo_id, new.path, new.width, new.height,
    old.photo_id as old_id, old.width as old_width, old.height as old_height, old.source_id, old.tasks
from steps.set_aside_photos as old
join photos as new on (new.dataset, new.path) = (old.dataset, old.path) and new.added_at >= old.updated_at
where old.dataset = $dataset and new.image_id is not null
qualify row_number() over (partition by new.photo_id order by old.updated_at desc) = 1
order by new.path
