"""Sweeps of neural networks trained by particle swarms."""
