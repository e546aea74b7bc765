"""The calls that lay out and move memory, beyond queues and plain copies."""
