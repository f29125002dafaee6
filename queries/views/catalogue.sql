-- What the catalogue names. The schema `stored` has the tables as they are on disk, and `steps` what leads to the views.

create table steps.entries as
select kind, name, entry::json as entry, first_at, created_at
from (
    select *, min(created_at) over (partition by kind, name) as first_at
    from stored.catalogue
    qualify revision = max(revision) over (partition by kind, name)
)
where entry is not null;

create table steps.datasets as
select
    name as dataset,
    entry ->> '$.features.detector_id' as detector,
    entry ->> '$.features.encoders[*].id' as encoders,
    (entry ->> '$.features.max_boxes')::int as max_boxes,
    (entry ->> '$.features.min_confidence')::double as min_confidence,
    (entry ->> '$.features.exact')::boolean as exact,
    entry ->> '$.label_set' as label_set,
    entry ->> '$.tasks[*]' as tasks,
    first_at as created_at,
    coalesce((entry ->> '$.gps')::boolean, false) as gps
from steps.entries
where kind = 'dataset';

create view datasets as from steps.datasets;

create table steps.runs as
select
    name as run,
    entry ->> '$.dataset' as dataset,
    entry ->> '$.model' as model,
    entry ->> '$.boxes' as boxes,
    json_keys(entry, '$.wording') as tasks,
    (entry ->> '$.all_tasks')::boolean as all_tasks,
    json_object(
        'features', entry -> '$.features', 'keep_top', entry -> '$.keep_top', 'wording', entry -> '$.wording'
    ) as settings,
    entry ->> '$.key' as run_key,
    (entry ->> '$.revision')::int as revision,
    entry ->> '$.model_key' as model_key,
    entry -> '$.entry_ids' as entry_ids,
    entry ->> '$.label_set' as label_set,
    entry ->> '$.match_set' as match_set,
    first_at as created_at,
    created_at as updated_at
from steps.entries
where kind = 'run';

create view models as
select
    name,
    name as model,
    entry ->> '$.scorer' as scorer,
    json_keys(entry, '$.label_sets') as datasets,
    entry ->> '$.features.detector_id' as detector,
    entry ->> '$.features.encoders[*].id' as encoders,
    entry -> '$.settings' as settings,
    (entry ->> '$.seed')::bigint as seed,
    entry ->> '$.tasks[*]' as tasks,
    entry ->> '$.classes[*]' as classes,
    (entry ->> '$.pairs')::bigint as pairs,
    entry ->> '$.key' as model_key,
    entry -> '$.label_sets' as label_sets,
    entry -> '$.entry_ids' as entry_ids,
    (entry ->> '$.seconds')::double as seconds,
    created_at
from steps.entries
where kind = 'model';

create view builds as
select
    name,
    entry ->> '$.dataset' as dataset,
    entry ->> '$.photos' as photos,
    entry ->> '$.labels' as labels,
    entry -> '$.features' as settings,
    (entry ->> '$.to_build')::bigint as to_build,
    (entry ->> '$.built')::bigint as built,
    (entry ->> '$.failed')::bigint as failed,
    (entry ->> '$.started_at')::timestamptz as started_at,
    created_at as updated_at,
    (entry ->> '$.finished_at')::timestamptz as finished_at,
    entry ->> '$.incomplete' as incomplete
from steps.entries
where kind = 'build';
