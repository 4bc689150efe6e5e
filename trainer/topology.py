"""Who informs whom. Neighbourhoods go by particle index, never by distance."""

import math

import numpy as np

from swarmsweep.trainer.arrays import Array


def neighbours(topology: str, particles: int, size: int | None) -> Array:
    """Row i lists particle i's neighbourhood in rising order. One row stands for all if they are alike."""
    index = np.arange(particles)
    if topology == "von_neumann":
        return np.sort(_wrapped_grid(index), axis=1)
    if size is None or size >= particles:
        return index[None]
    return np.sort((index[:, None] + np.arange(size) - size // 2) % particles, axis=1)


def _wrapped_grid(index: Array) -> Array:
    """Self, left, right, up and down. Each row and column wraps at its own length: the last may be short."""
    particles = len(index)
    columns = round(math.sqrt(particles))
    row, column = np.divmod(index, columns)
    row_length = np.minimum(columns, particles - row * columns)
    column_length = -((column - particles) // columns)
    across = [row * columns + (column + step) % row_length for step in (-1, 1)]
    along = [(row + step) % column_length * columns + column for step in (-1, 1)]
    return np.stack([index, *across, *along], axis=1)
