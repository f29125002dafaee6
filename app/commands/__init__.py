"""One module for each group of commands. Pipelines are imported inside a command, to keep start-up short."""
