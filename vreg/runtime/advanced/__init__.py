"""What the high-level calls share at run time, and those of them that need no element type."""
