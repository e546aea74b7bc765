"""Which bytes of the caller's arrays are written, or need not be."""
