select * exclude (chunk) from candidates where chunk = $chunk
