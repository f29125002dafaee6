"""One module a command, holding a function or a Typer group of the same name.

Pipelines are imported inside a command, to keep start-up short.
"""
