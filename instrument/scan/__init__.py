"""One slide, from connecting to the result."""
