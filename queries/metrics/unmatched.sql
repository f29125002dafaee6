select key as match_set, task, photo_id, attempt from steps.unmatched_pairs
