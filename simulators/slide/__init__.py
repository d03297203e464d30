"""One seeded slide: its film, its cells and where they come into focus."""
