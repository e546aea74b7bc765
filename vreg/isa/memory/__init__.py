"""Instructions that load and store."""
