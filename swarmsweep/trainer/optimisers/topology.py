"""Who informs whom. Neighbourhoods go by particle index, never by distance."""

import math
from collections.abc import Callable, Iterable

import numpy as np

from swarmsweep.core.arrays import Array
from swarmsweep.core.parameters import Parameter, own_values, takes
from swarmsweep.core.registry import registry
from swarmsweep.core.settings import Settings


@takes(Parameter("neighbourhood_size", int, 5, "particles in an lbest neighbourhood", least=1, most=100_000))
def lbest(particles: int, neighbourhood_size: int) -> Array:
    if neighbourhood_size >= particles:
        return gbest(particles)
    return (np.arange(particles)[:, None] + np.arange(neighbourhood_size) - neighbourhood_size // 2) % particles


def gbest(particles: int) -> Array:
    return np.arange(particles)[None]


def von_neumann(particles: int) -> Array:
    """Self, left, right, up and down. Each row and column wraps at its own length: the last may be short."""
    index = np.arange(particles)
    columns = round(math.sqrt(particles))
    row, column = np.divmod(index, columns)
    row_length = np.minimum(columns, particles - row * columns)
    column_length = -((column - particles) // columns)
    across = [row * columns + (column + step) % row_length for step in (-1, 1)]
    along = [(row + step) % column_length * columns + column for step in (-1, 1)]
    return np.stack([index, *across, *along], axis=1)


TOPOLOGIES: dict[str, Callable[..., Iterable[Iterable[int]]]] = {
    "lbest": lbest,
    "gbest": gbest,
    "von_neumann": von_neumann,
}


def neighbours(settings: Settings, particles: int) -> Array:
    """Row i lists particle i's neighbourhood in rising order. One row stands for all if they are alike."""
    topology = registry.components["topology"][settings.get("topology", "gbest")]
    given = topology(particles, **own_values(topology, settings))
    rows = [np.sort(row if isinstance(row, np.ndarray) else list(row)) for row in given]
    if len(rows) not in (1, particles) or not all(len(row) and 0 <= row[0] <= row[-1] < particles for row in rows):
        raise ValueError(f"the topology must give each of {particles} particles some indices below {particles}")
    table = np.empty((len(rows), max(map(len, rows))), np.intp)
    for padded, row in zip(table, rows, strict=True):
        padded[: len(row)], padded[len(row) :] = row, row[-1]
    return table
