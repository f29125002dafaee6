select *, count(*) over () as total from marks order by created_at desc limit $most
