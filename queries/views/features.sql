create view proposals as
select
    detector, image_id, unnest(box_id) as box_id, generate_subscripts(box_id, 1) as rank,
    unnest(x) as x, unnest(y) as y, unnest(w) as w, unnest(h) as h,
    unnest(class) as class, unnest(confidence) as confidence, variant
from stored.proposals;

-- Each photo with the one row of proposals that its dataset uses. Features that --exact made again are `redone`.
create view steps.detected_photos as
select
    dataset, photo_id, photos.image_id,
    list_filter(range(1, least(max_boxes, len(confidence)) + 1), lambda i: confidence[i] >= min_confidence) as ranks,
    p.box_id, p.x, p.y, p.w, p.h, p.class, p.confidence
from photos
join steps.datasets using (dataset)
join stored.proposals as p on p.detector = datasets.detector and p.image_id = photos.image_id
where if(exact, variant in ('exact', 'imported'), not redone);

create view steps.detected_boxes as
select
    dataset, photo_id, image_id, unnest(list_select(box_id, ranks)) as box_id, 'detected' as source,
    unnest(list_select(x, ranks))::double as x, unnest(list_select(y, ranks))::double as y,
    unnest(list_select(w, ranks))::double as w, unnest(list_select(h, ranks))::double as h,
    unnest(list_select(class, ranks)) as class, unnest(list_select(confidence, ranks))::double as confidence,
    unnest(ranks) as rank
from steps.detected_photos;

-- A box that several tasks judge is one box, clipped to its photo.
create view steps.true_boxes as
select
    dataset, photo_id, image_id, box_id, 'true' as source,
    greatest(l.x, 0) as x, greatest(l.y, 0) as y,
    greatest(if(l.x + l.w > width, width - l.x, l.w) + least(l.x, 0), 0) as w,
    greatest(if(l.y + l.h > height, height - l.y, l.h) + least(l.y, 0), 0) as h,
    class, 1::double as confidence, null::bigint as rank
from (
    select dataset, photo_id, box_id, min(x) as x, min(y) as y, min(w) as w, min(h) as h, min(class) as class
    from labels
    where not iscrowd
    group by all
) as l
join photos using (dataset, photo_id);

create view steps.photo_boxes as
select
    dataset, photo_id, image_id, 0::bigint as box_id, 'photo' as source,
    0::double as x, 0::double as y, width::double as w, height::double as h,
    null::varchar as class, null::double as confidence, null::bigint as rank
from photos
where image_id is not null;

create view boxes as
from steps.detected_boxes
union all
from steps.true_boxes
union all
from steps.photo_boxes;

-- With `not exists`, DuckDB would hold every vector in memory before it applies a query's filter.
create view steps.current_embeddings as
from stored.embeddings
anti join (select encoder, image_id, box_id, false as redone from stored.embeddings where redone)
    using (encoder, image_id, box_id, redone);

create view embeddings as
select encoder, image_id, box_id, vector, scale, shift, variant
from steps.current_embeddings;

create view hypervectors as
select encoder, image_id, box_id, bits
from steps.current_embeddings;

-- A box may be several objects at once, since a mug is a cup too.
create view objects as
select dataset, photo_id, path, box_id, object, probability, x, y, w, h
from (
    select photo_id, image_id, unnest(box_id) as box_id, unnest(object) as object, unnest(probability) as probability
    from (from stored.objects qualify revision = max(revision) over (partition by photo_id))
)
join steps.detected_boxes using (photo_id, image_id, box_id)
join photos using (dataset, photo_id);

-- `name` is what `--encoder` takes, and `encoder` is the model's id, as in `embeddings`.
create view encoders as
select dataset, if(e.name = 'ViT-B-32-quickgelu/openai', 'clip', e.name) as name, e.id as encoder, e.boxes as boxes
from (
    select
        name as dataset,
        unnest(from_json(entry -> '$.features.encoders', '[{"name": "varchar", "id": "varchar", "boxes": "int"}]')) as e
    from steps.entries
    where kind = 'dataset'
);

create macro encoder_id(short_name) as coalesce(
    (select min(e.encoder) from encoders as e where short_name in (e.name, e.encoder) having count(distinct e.encoder) = 1),
    error(concat(
        'No one encoder is named ', short_name, '. Choose from: ',
        (select string_agg(distinct e.name, ', ' order by e.name) from encoders as e), ', or see the view encoders.'
    ))
);

-- The boxes that an encoder has embedded, each with its vector: `from box_vectors('clip') where dataset = 'default'`.
create macro box_vectors(short_name) as table
select b.*, path, vector
from boxes as b
join (select photo_id, path from photos) using (photo_id)
join (select dataset, encoder, boxes as most from encoders where encoder = encoder_id(short_name)) using (dataset)
join embeddings using (encoder, image_id, box_id)
where rank is null or most is null or rank <= most;
