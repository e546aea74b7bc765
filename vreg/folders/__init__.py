"""Running an operator folder: its sheets, its golden, its tiling and its kernel."""
