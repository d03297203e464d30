"""Built-in hardware profiles and example protocols."""
