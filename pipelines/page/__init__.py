"""The jobs that only the web page needs."""
