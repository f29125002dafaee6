"""Reads photos and stores wherever they are: on this machine, or on S3."""
