"""Scorers: arrays in, scores out."""
