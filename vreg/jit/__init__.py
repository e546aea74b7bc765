"""The Python binding: decorators, argument types and step mode."""
