select * from task_ap where run in (select unnest($runs)) order by list_position($runs, run), task
