select task, photo_id, score, outcome, hits, ignored from matches where run = $run order by score desc, tie_order
