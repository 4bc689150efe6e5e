"""The mean distance of a swarm's particles from their centre (van Wyk 2014, eq. 2.16)."""

import math

import numpy as np
from numpy.typing import DTypeLike

from swarmsweep.core.arrays import Array, aligned
from swarmsweep.core.measures import Measure

DIVERSITY = Measure("diversity", "diversity", traced=True)
HELD_BYTES = 200_000  # of positions: small swarms wait, to share the interpreter's time


def exact_diversity(positions: Array) -> float:
    """Of one swarm, free of overflow while the positions are finite."""
    largest = float(np.abs(positions).max())
    if not math.isfinite(largest):
        return math.inf
    unit = math.ldexp(1, math.frexp(largest)[1] - 1)
    scaled = positions.astype(np.float64) / unit
    return unit * float(np.linalg.norm(scaled - scaled.mean(axis=0), axis=1).mean())


class DiversityTrace:
    """Fills `trace` (R, iterations) from swarms shaped like `positions`. A run of several swarms takes their mean."""

    def __init__(self, positions: Array, trace: Array, dtype: DTypeLike, max_held: int) -> None:
        depth, particles = min(max_held, max(1, HELD_BYTES // positions.nbytes)), positions.shape[1]
        self._trace = trace
        self._shares = np.full((1, particles), 1 / particles, dtype)
        self._held = aligned((depth, *positions.shape), positions.dtype)
        self._offsets = aligned(self._held.shape, dtype)
        self._count = self._end = 0

    def note(self, index: int, positions: Array) -> None:
        """The trace has this iteration's value after the next `flush` at the latest."""
        self._end = index + 1
        if len(self._held) == 1:
            self._measure(np.ascontiguousarray(positions)[None])  # laid out as if held, to round alike
            return
        self._held[self._count] = positions
        self._count += 1
        if self._count == len(self._held):
            self.flush()

    def flush(self) -> None:
        if self._count:
            self._measure(self._held[: self._count])
        self._count = 0

    def _measure(self, swarms: Array) -> None:
        """`swarms` is (the latest iterations, swarms, particles, dimensions)."""
        count = len(swarms)
        offsets = np.subtract(swarms, self._shares @ swarms, self._offsets[:count])
        values = np.vecdot(np.sqrt(np.vecdot(offsets, offsets)), self._shares)
        if not math.isfinite(values.max()):  # squares overflow long before positions do
            for place in zip(*np.nonzero(~np.isfinite(values)), strict=True):
                values[place] = exact_diversity(swarms[place])
        if len(self._trace) < values.shape[1]:
            values = values.reshape(count, len(self._trace), -1).mean(axis=2)
        self._trace[:, self._end - count : self._end] = values.T
