"""A run made from fields that were photographed earlier."""
