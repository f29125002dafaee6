select
    dataset,
    (select count(image_id) from photos as p where p.dataset = d.dataset) as photos,
    (select count(*) from steps.detected_photos as p where p.dataset = d.dataset) as detected,
    (select coalesce(sum(len(ranks)), 0)::bigint from steps.detected_photos as p where p.dataset = d.dataset) as boxes,
    (select count(*) from missing_photos as p where p.dataset = d.dataset) as missing,
    (select count(*) from failures as f where f.dataset = d.dataset) as failed,
    len(tasks) as tasks,
    (select count(*) from labels as l where l.dataset = d.dataset) as labels,
    (select count(*) from set_aside_labels as l where l.dataset = d.dataset) as set_aside,
    detector,
    encoders
from datasets as d
order by dataset
