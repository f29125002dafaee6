-- A mark stands until it is taken back, while its photo's file has the picture.
create view marks as
select dataset, task, photo_id, image_id, file_name, path, box_id, x, y, w, h, verdict, created_at
from (from stored.marks qualify revision = max(revision) over (partition by photo_id, task, image_id, box_id))
join photos using (dataset, photo_id, image_id)
where verdict is not null;
