"""Finding nucleated cells in a field."""
