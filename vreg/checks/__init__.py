"""Definedness and ordering."""
