select photo_id, photo
from measured
join steps.photo_order using (photo_id)
anti join steps.retired_photos using (photo_id)
order by place
