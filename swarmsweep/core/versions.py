"""The two version numbers of the trainer's results."""

METHOD_VERSION = 1
"""Part of a run's identity. Raise it when a fix changes what a result means."""

KERNEL_VERSION = 4
"""Stored with results and checkpoints. Raise it when a change alters only rounding or the saved state."""
