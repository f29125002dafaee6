select photo_id, box_id, x, y, w, h from steps.detected_boxes where photo_id in (select photo_id from wanted) order by rank
