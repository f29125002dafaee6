select
    (select count(*) from labels where dataset = $dataset) as labels,
    (select count(*) from set_aside_labels where dataset = $dataset) as set_aside
