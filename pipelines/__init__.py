"""The jobs. Each is a plain function, which the command line, the flows and Python users call alike."""
