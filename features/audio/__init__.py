"""From recordings to words."""
