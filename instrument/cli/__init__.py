"""The command line. Commands import their work inside their bodies, so that --help stays quick."""
