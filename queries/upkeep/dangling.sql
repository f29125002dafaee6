-- Rows that point nowhere, and names whose rows are gone: one row a fault and subject.
-- Rows that nothing names yet are no fault, since a job writes them before the catalogue.
with
label_sets as (
    select dataset, label_set, (entry ->> '$.pairs')::bigint as pairs, (entry ->> '$.labels')::bigint as labels
    from steps.datasets
    left join steps.entries on kind = 'label_set' and name = label_set
    where label_set is not null
),
taught as (
    select name as model, unnest(entry ->> '$.enrolments[*]') as enrolment_id from steps.entries where kind = 'model'
),
found(fault, subject) as (
    select 'labels', dataset
    from label_sets as s
    where s.pairs is distinct from (select coalesce(sum(len(tasks)), 0) from stored.judged as j where j.label_set = s.label_set)
        or s.labels is distinct from (select count(*) from steps.all_labels as l where l.dataset = s.dataset)
    union all
    select 'labelled photos', dataset
    from (select dataset, photo_id from pairs union select dataset, photo_id from labels)
    anti join stored.photos using (dataset, photo_id)
    union all
    select 'dataset', run from steps.runs anti join steps.datasets using (dataset)
    union all
    select 'scored photos', run
    from (select distinct run, photo_id from steps.current_predictions)
    anti join stored.photos using (photo_id)
    union all
    select 'predictions', run
    from (select distinct match_set[:16] as match_set, task, photo_id from stored.matches where outcome is distinct from 'missed')
    join steps.run_tasks using (match_set, task)
    anti join stored.predictions using (run_key, task, photo_id)
    union all
    select 'predictions', run from steps.runs where revision > 0 and not list_contains($tables, 'predictions')
    union all
    select 'matches', run from steps.unmatched_pairs
    union all
    select if(model in (select model from taught), 'derived weights', 'weights'), model from models anti join stored.weights using (model_key)
    union all
    select 'enrolments', model from taught anti join stored.enrolments using (enrolment_id)
    union all
    select 'enrolments', model
    from (from taught join stored.enrolments using (enrolment_id) where box_id is not null)
    anti join stored.enrolled_boxes using (view_id, box_id)
    union all
    select 'projection', encoder from (select distinct encoder from stored.embeddings)
    anti join stored.projections using (encoder)
    union all
    select 'photos', dataset
    from (select distinct dataset from builds where built > 0)
    semi join steps.datasets using (dataset)
    where not list_contains($tables, 'photos')
)
select fault, subject, count(*) as count from found group by all order by all
