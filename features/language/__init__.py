"""From the words of a request to the objects that answer it."""
