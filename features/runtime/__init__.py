"""Loads, converts, caches and runs networks."""
