select run, dataset, model, boxes, len(tasks) as tasks, photos, stale, updated_at from runs order by run
