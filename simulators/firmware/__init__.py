"""Stage controllers and a USB camera as their drivers meet them, quirks included, on the simulated rig."""
