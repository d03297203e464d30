"""The folder of runs that the console serves."""
