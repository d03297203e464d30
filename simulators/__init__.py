"""A seeded slide and microscope, as Micro-Manager devices and serial firmware."""
