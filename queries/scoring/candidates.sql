-- The boxes of one source for the photos in `wanted`, sorted so that each chunk is one range of rows.
create or replace temp table candidates as
select
    chunk, photo_id, box_id, x, y, w, h, confidence, rank,
    -- In plain labels a box's class is its task. Passing that on would hand a scorer the answer.
    if(source = 'true' and class in (select task from categories where dataset = $dataset), null, class) as class
from boxes
join wanted using (photo_id)
where dataset = $dataset and source = $source
order by chunk, place, rank, box_id
