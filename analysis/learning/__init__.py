"""Recognising, measuring and learning from image files of single cells."""
