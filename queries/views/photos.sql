create view steps.current_photos as
select *
from stored.photos
where dataset in (select dataset from steps.datasets)
qualify row_number() over (partition by dataset, photo_id order by revision desc) = 1;

-- A photo that labels name is listed even while its file is missing or bad. It then has no image_id.
create view photos as
select
    dataset, photo_id, if(message is null, image_id, null) as image_id, file_name, path, width, height, added_at,
    source_id
from steps.current_photos
where message is null or labelled;

create view failures as
select dataset, path, stage, message, updated_at as time, photo_id
from steps.current_photos
where message is not null;
