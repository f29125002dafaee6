select dataset, path, stage, message, time from failures order by time desc, path limit $most
