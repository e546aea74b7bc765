"""Instructions on masks."""
