"""A run's predictions and matches."""
