"""Operators written on vreg's public interface alone."""
