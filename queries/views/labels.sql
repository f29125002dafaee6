create view pairs as
select dataset, unnest(judged.tasks) as task, photo_id
from stored.judged
join steps.datasets using (label_set)
anti join steps.retired_photos using (photo_id);

create view steps.all_labels as
select dataset, task, photo_id, label_id, box_id, x, y, w, h, class, preferred, iscrowd, area, source_id
from stored.labels
join steps.datasets using (label_set);

create view labels as from steps.all_labels anti join steps.retired_photos using (photo_id);

-- Judged photos whose files were replaced, unless what came in their place has been judged since.
create view steps.set_aside_photos as
with judged_photos as (
    select p.*, j.tasks
    from steps.current_photos as p
    join steps.datasets using (dataset)
    join stored.judged as j using (label_set, photo_id)
)
select old.*
from judged_photos as old
anti join judged_photos as new
    on new.dataset = old.dataset and new.path = old.path and new.added_at >= old.updated_at
where old.stage = 'replaced';

create view set_aside_labels as
select l.*, path from steps.all_labels as l join steps.set_aside_photos using (dataset, photo_id);

create view categories as
select dataset, unnest(from_json(
    entry -> '$.categories', '[{"task": "varchar", "name": "varchar", "source_id": "varchar"}]'
), recursive := true)
from steps.datasets
join steps.entries on kind = 'label_set' and entries.name = label_set;

create view steps.current_task_entries as
select *
from stored.task_entries
qualify row_number() over (partition by task order by revision desc) = 1;

create view attributes as
select
    task, 'object' as kind, unnest(objects) as text, generate_subscripts(objects, 1) as rank, source,
    unnest(weights) as weight
from steps.current_task_entries
union all
select task, 'attribute', unnest(attributes), generate_subscripts(attributes, 1), source, null
from steps.current_task_entries;

create view llm_replies as
select request_id, model, step, task, prompt, reply, created_at
from stored.llm_replies;
