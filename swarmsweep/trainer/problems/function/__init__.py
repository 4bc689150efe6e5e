"""Minimising a benchmark function."""
