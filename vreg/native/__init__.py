"""From Python functions to machine code. Nothing here knows the chip."""
