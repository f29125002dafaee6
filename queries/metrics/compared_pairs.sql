from steps.compared_pairs where run in (select unnest($runs))
