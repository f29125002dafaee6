"""Matching predictions to labels, and bootstrap intervals."""
