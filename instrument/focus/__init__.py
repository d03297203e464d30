"""Finding and keeping focus."""
