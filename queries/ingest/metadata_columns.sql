select name, list(distinct type order by type) as types
from steps.current_cells
where $dataset::varchar is null or dataset = $dataset
group by name
order by name
