"""How the stage and the focus drive move."""
