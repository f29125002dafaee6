-- A photo's detected boxes, each with what it likeliest shows.
select box_id, x, y, w, h, coalesce(object, class) as name
from steps.detected_boxes
left join (
    select box_id, arg_max(object, probability) as object from objects where photo_id = $photo_id group by box_id
) using (box_id)
where dataset = $dataset and photo_id = $photo_id
order by rank
