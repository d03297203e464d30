"""`doctor`: what is attached to this computer, and every fault of a rig at once."""
