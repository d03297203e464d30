"""A person's corrections and signature, kept beside the machine's suggestions."""
