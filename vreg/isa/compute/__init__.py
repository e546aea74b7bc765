"""Instructions that work on registers."""
