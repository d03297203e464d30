"""Everything that drives a microscope, and the interfaces that operators use."""
