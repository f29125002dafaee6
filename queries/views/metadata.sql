-- Each photo with what its file says of itself. connection.py adds the users' columns, which makes the view `metadata`.
create view steps.described_photos as
select
    dataset, photo_id, file_name, path, width, height, added_at,
    e.taken_at::timestamp as taken_at, e.taken_at::timestamp::date as taken_on, e.camera,
    g.gps_latitude, g.gps_longitude
from photos
join steps.datasets using (dataset)
left join (from stored.exif where not gps) as e using (image_id)
left join (from stored.exif where gps) as g on g.image_id = photos.image_id and datasets.gps;

create view steps.current_cells as
from (from stored.metadata qualify revision = max(revision) over (partition by photo_id, name))
where value is not null;
