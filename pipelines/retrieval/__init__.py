"""Reads candidates, ranks them, and keeps the search index."""
