-- More like this: `from similar_boxes('dinov2', PHOTO_ID, BOX_ID, top := 10)`, among the detected boxes of the example's
-- dataset. Hypervectors shortlist by Hamming distance, and cosines rank. Each object has one box, and the example none.
create macro similar_boxes(short_name, example_photo, example_box, top := 10) as table
with example as materialized (
    select dataset, encoder, image_id, x, y, w, h, vector, bits::bit as bits
    from boxes
    join steps.current_embeddings using (image_id, box_id)
    where photo_id = example_photo and box_id = example_box and encoder = encoder_id(short_name)
        and image_id = (select image_id from photos where photo_id = example_photo)
),
shortlist as materialized (
    select b.*, encoder
    from steps.detected_boxes as b
    join encoders as e using (dataset)
    join hypervectors using (encoder, image_id, box_id)
    where dataset = coalesce(
            (select dataset from example),
            error(concat('The photo ', example_photo, ' has no box ', example_box, ' in box_vectors(''', short_name, ''').'))
        )
        and encoder = encoder_id(short_name) and coalesce(rank <= e.boxes, true)
    order by bit_count(xor(bits::bit, (select bits from example)))
    limit 30 * top + 2000
),
scored as materialized (
    select shortlist.*, least(list_dot_product(vector, (select vector from example)), 1) as score
    from shortlist
    join embeddings using (encoder, image_id, box_id)
)
select dataset, photo_id, path, box_id, x, y, w, h, class, score
from scored as s
join (select photo_id, path from photos) using (photo_id)
where not exists (from example as e where e.image_id = s.image_id and steps.iou(s, e) > 0.5)
    and not exists (
        from scored as other
        where other.photo_id = s.photo_id and (other.score, -other.rank) > (s.score, -s.rank) and steps.iou(s, other) > 0.5
    )
order by score desc, path, rank
limit top;
