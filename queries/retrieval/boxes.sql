-- A dataset's boxes of one source, up to the rank `$most`.
select photo_id, image_id, box_id, file_name, x, y, w, h, class, confidence, rank
from boxes
join photos using (dataset, photo_id, image_id)
where dataset = $dataset and source = $source and coalesce(rank <= $most, true)
order by file_name, photo_id, rank, box_id
