select task, source, objects[:5] as objects, len(attributes) as attributes, created_at as updated_at
from steps.current_task_entries
order by task
