-- The photos of a dataset that lack a feature under its settings. Every other photo with a usable file is built.
-- `$source` narrows this to the `detected` or the `true` boxes.
with
encoders as (
    select
        exact,
        unnest(entry ->> '$.features.encoders[*].id') as encoder,
        unnest(entry ->> '$.features.encoders[*].crops')::boolean as crops,
        unnest(from_json(entry -> '$.features.encoders', '[{"boxes": "int"}]')).boxes as most
    from steps.datasets
    join steps.entries on kind = 'dataset' and name = dataset
    where dataset = $dataset
),
lacking as (
    select image_id
    from (
        select image_id, box_id, encoder, exact
        from boxes, encoders
        where dataset = $dataset and image_id is not null and if(source = 'photo', crops, source = coalesce($source, source))
            and coalesce(rank <= most, true)
    ) as wanted
    anti join stored.embeddings as e
        on e.image_id = wanted.image_id and e.box_id = wanted.box_id and e.encoder = wanted.encoder
        and (e.variant = 'exact' or not wanted.exact)
)
select photo_id, image_id, path
from photos
where dataset = $dataset and image_id is not null and (
    photo_id not in (select photo_id from steps.detected_photos where dataset = $dataset)
    or image_id in (select image_id from lacking)
)
order by path
