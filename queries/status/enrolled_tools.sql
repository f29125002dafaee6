select tool, count(*) as examples, count(distinct image_id) as photos, any_value(purposes) as purposes
from enrolments
where model = $model
group by tool
order by tool
