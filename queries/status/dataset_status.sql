select
    dataset,
    (select count(image_id) from photos as p where p.dataset = d.dataset) as photos,
    (select count(*) from steps.detected_photos as p where p.dataset = d.dataset) as detected,
    (select coalesce(sum(len(ranks)), 0)::bigint from steps.detected_photos as p where p.dataset = d.dataset) as boxes,
    (select count(*) from photos as p where p.dataset = d.dataset and path is null) as missing,
    (select count(*) from failures as f where f.dataset = d.dataset) as failed,
    len(tasks) as tasks,
    coalesce((select (entry ->> '$.labels')::bigint from steps.entries where kind = 'label_set' and name = label_set), 0)
        as labels,
    detector,
    encoders
from datasets as d
order by dataset
