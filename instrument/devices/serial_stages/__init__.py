"""Stages on a serial port: one link and one controller, and a small dialect for each firmware."""
