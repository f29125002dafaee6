select task, count(*) as pairs from pairs semi join measured using (photo_id) group by task
