"""Ways to recognise a cell, behind one interface."""
