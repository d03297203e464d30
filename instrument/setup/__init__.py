"""Setting a bench up: checking its devices, homing it, teaching its limits and measuring it."""
