select task, photo_id from steps.run_labels join steps.runs using (label_set) where run = $run and positive
