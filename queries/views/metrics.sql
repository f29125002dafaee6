-- COCO's 101-point average precision over any rows of `matches`.
--
-- `hits` and `ignored` hold one bit for each setting of the matching: bit 10 * size + step, where size is 0 (all), 1 (small),
-- 2 (medium) or 3 (large) and the IoU threshold is 0.5 + 0.05 * step. Bit 40 is 0.5 among the selected boxes alone.

create macro steps.size_index(size) as coalesce(
    list_position(['all', 'small', 'medium', 'large'], size) - 1,
    error('size is all, small, medium or large')
);

create macro steps.step_index(iou) as coalesce(
    list_position([50, 55, 60, 65, 70, 75, 80, 85, 90, 95], round(iou * 100)::int) - 1,
    error('iou is 0.5, 0.55, ... or 0.95')
);

-- Each label is in exactly one row that is a hit or a miss.
create macro steps.positives(m, size) as count(*) filter (
    m.outcome in ('hit', 'missed')
    and m.area between [0, 0, 32 ** 2, 96 ** 2][size + 1] and [1e10, 32 ** 2, 96 ** 2, 1e10][size + 1]
);

-- The predictions that are a hit or ignored under some bit of `mask`, each with its place in the ranking.
create macro steps.events(m, mask) as list_filter(
    list_transform(
        list_sort(list({s: -m.score, t: m.tie_order, hits: m.hits, ignored: m.ignored}) filter (m.score is not null)),
        lambda p, place: {place: place, hits: p.hits, ignored: p.ignored}
    ),
    lambda e: (e.hits | e.ignored) & mask <> 0
);

-- The precision at each hit under one bit. Ignored predictions before it do not count towards its place.
create macro steps.precisions(events, bit) as list_transform(
    list_filter(
        list_transform(
            list_filter(events, lambda e: ((e.hits | e.ignored) >> bit) & 1 = 1),
            lambda e, counted: {wrong: e.place - counted, hit: (e.hits >> bit) & 1 = 1}
        ),
        lambda e: e.hit
    ),
    lambda e, found: found / (found + e.wrong)
);

-- How many hits reach a recall, in the floating-point arithmetic of pycocotools.
create macro steps.hits_needed(recall, positives) as
round(recall * positives)::bigint + (round(recall * positives) / positives < recall)::int;

create macro steps.interpolated(precisions, positives) as if(coalesce(positives, 0) = 0, null, list_avg(list_transform(
    range(101),
    lambda r: coalesce(list_max(precisions[greatest(steps.hits_needed(r * 0.01::double, positives), 1):]), 0)
)));

-- The mean over some bits.
create macro steps.mean_ap(events, bits, positives) as list_avg(list_transform(
    list_transform(bits, lambda bit: steps.precisions(events, bit)),
    lambda precisions: steps.interpolated(precisions, positives)
));

create macro steps.ap_under(m, first_bit, bits) as steps.mean_ap(
    steps.events(m, ((1::bigint << bits) - 1) << first_bit),
    range(first_bit, first_bit + bits),
    steps.positives(m, first_bit % 40 // 10)
);

-- An aggregate: `select task, average_precision(m) from matches m where run = 'zero-shot' group by task`.
-- `iou := null` gives COCO's mean over the ten thresholds.
create macro average_precision(m, iou := 0.5, size := 'all') as steps.ap_under(
    m, 10 * steps.size_index(size) + steps.step_index(coalesce(iou, 0.5)), if(iou is null, 10, 1)
);

create view task_ap as
with placed as (
    -- Unlike the list in `steps.events`, a window can spill to disk.
    select
        run, task, hits, ignored, selected, row_number() over better as place,
        count(*) filter (selected) over better as among_selected,
        count(*) filter (positive_photo) over better as among_positive_photos, positive_photo
    from matches
    where score is not null
    window better as (partition by run, task order by score desc, tie_order rows unbounded preceding)
),
measured as (
    select
        run, task, list({place: place, hits: hits, ignored: ignored} order by place) as events,
        list({place: among_selected, hits: hits, ignored: ignored} order by place) filter (selected) as selected,
        list({place: among_positive_photos, hits: hits, ignored: ignored} order by place) filter (positive_photo) as positive
    from placed
    where (hits | ignored) & 1023 <> 0 or (selected and (hits | ignored) >> 40 = 1)
    group by run, task
)
select
    run, task,
    if(stale, null, steps.mean_ap(events, [0], positives)) as ap50,
    if(stale, null, steps.mean_ap(events, range(10), positives)) as ap,
    if(stale, null, steps.mean_ap(selected, [40], positives)) as ap50_selected,
    if(stale, null, steps.mean_ap(positive, [0], positives)) as ap50_positive_photos,
    positives, photos, photos_missing, photos_seen_in_training, stale
from steps.coverage
left join measured using (run, task);

-- The pairs that each run is measured on. Across datasets, a photo is known by its name in the labels.
create view steps.compared_pairs as
select run, task, photo_id, file_name, namesake, positives
from steps.pair_states
join (
    select photo_id, file_name, row_number() over (partition by dataset, file_name order by path, photo_id) as namesake
    from photos
) using (photo_id);
