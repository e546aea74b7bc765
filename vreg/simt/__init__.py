"""SIMT functions: one thread's scalar code from either language, run as warps of 32 masked lanes."""
