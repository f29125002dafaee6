select
    model, tool, any_value(purposes) as purposes, count(*) as examples,
    list({image_id: image_id, x: x, y: y, w: w, h: h} order by created_at desc, enrolment_id) as latest
from enrolments
group by model, tool
order by max(created_at) desc, model, tool
