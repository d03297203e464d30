"""The run folder: its event log, and all that follows from it."""
