-- One box of a photo, with its vector if that encoder has embedded it.
select x, y, w, h, (
    select vector
    from stored.embeddings as e
    where e.encoder = $encoder and e.box_id = $box and e.image_id = (select image_id from photos where photo_id = $photo)
    order by redone desc
    limit 1
) as vector
from boxes
where photo_id = $photo and box_id = $box
