"""The microscope, as the console drives it."""
