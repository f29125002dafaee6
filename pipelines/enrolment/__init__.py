"""Enrolled photos, their rows, and the models that are derived from them."""
