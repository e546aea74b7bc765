"""A vector function and a plain loop for every family of instructions."""
