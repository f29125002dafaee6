select task, list(text order by rank) as objects from attributes where kind = 'object' and rank <= 4 group by task order by task
