"""The jobs that verify, repair, compact and forget."""
