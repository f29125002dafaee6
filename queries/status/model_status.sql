select model, scorer, datasets, len(tasks) as tasks, pairs, created_at from models order by model
