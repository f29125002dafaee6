create view steps.current_photos as
select *
from stored.photos
where dataset in (select dataset from steps.datasets)
qualify row_number() over (partition by dataset, photo_id order by revision desc) = 1;

-- The entries without a usable file. A retired one has left its dataset, with its labels, until its picture returns.
create view steps.absent_photos as
select photo_id, stage in ('replaced', 'merged') as retired
from (
    select photo_id, stage
    from stored.photos
    where photo_id in (select photo_id from stored.photos where stage is not null)
    qualify row_number() over (partition by photo_id order by revision desc) = 1
)
where stage is not null;

create view steps.retired_photos as select photo_id from steps.absent_photos where retired;

-- A photo that labels name is listed even while its file is missing or bad. It then has no image_id.
create view photos as
select
    dataset, photo_id, if(message is null, image_id, null) as image_id, file_name, path, width, height, added_at,
    source_id
from steps.current_photos
where message is null or (labelled and stage not in ('replaced', 'merged'));

create view failures as
select dataset, path, stage, message, updated_at as time, photo_id
from steps.current_photos
where stage in ('read', 'decode');

-- Files that were deleted from a built folder, and names in labels that no file has had.
create view missing_photos as
select dataset, photo_id, file_name, path, labelled
from steps.current_photos
where stage in ('gone', 'awaited') or (path is null and stage is null);

-- A labelled photo's file_name is spelled as in its labels, perhaps as a URL, in another case or without its ending.
create macro steps.own_name(file_name, path) as if(
    path is null or ends_with(replace(path, '\', '/'), '/' || file_name), file_name, parse_filename(path)
);
