"""The checks inside a vector function."""
