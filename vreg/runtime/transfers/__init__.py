"""Copies, transposes and sorts."""
