select * exclude (dataset, path) from set_aside_labels where dataset = $dataset order by label_id
