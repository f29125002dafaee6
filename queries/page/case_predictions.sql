select run, task, photo_id, box_id, x, y, w, h, class from predictions semi join wanted using (run, task, photo_id)
