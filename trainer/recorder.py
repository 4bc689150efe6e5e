"""The measures of every iteration: training error, generalisation error and diversity."""

import math
from collections.abc import Sequence

import numpy as np

from swarmsweep.trainer.arrays import Array, aligned
from swarmsweep.trainer.data import Split
from swarmsweep.trainer.kernel import Kernel
from swarmsweep.trainer.network import Network
from swarmsweep.trainer.optimiser import Optimiser

WINDOW = 25  # iterations whose best networks meet the generalisation patterns in one pass


def exact_diversity(positions: Array) -> float:
    """Mean distance from the centre of one swarm, free of overflow while the positions are finite."""
    largest = float(np.abs(positions).max())
    if not math.isfinite(largest):
        return math.inf
    unit = math.ldexp(1, math.frexp(largest)[1] - 1)
    scaled = positions.astype(np.float64) / unit
    return unit * float(np.linalg.norm(scaled - scaled.mean(axis=0), axis=1).mean())


class Recorder:
    """Traces are (runs, iterations), in scaled units until `traces` hands them out."""

    state = ("e_t", "e_g", "diversity", "recent_bests")

    def __init__(self, network: Network, splits: Sequence[Split], start: Array, iterations: int) -> None:
        runs, particles, dimensions = start.shape
        self.e_t, self.e_g, self.diversity = (np.zeros((runs, iterations), start.dtype) for _ in range(3))
        self.recent_bests = aligned((runs, WINDOW, dimensions), start.dtype)
        self._units = [split.error_unit for split in splits]
        self._kernel = Kernel(network, [split.generalisation for split in splits], WINDOW, start.dtype)
        self._shares = np.full((1, particles), 1 / particles, start.dtype)
        self._offsets = aligned(start.shape, start.dtype)

    def record(self, index: int, optimiser: Optimiser) -> None:
        slot = index % WINDOW
        self.recent_bests[:, slot], self.e_t[:, index] = optimiser.best()
        self.diversity[:, index] = self._diversity(optimiser.positions)
        if slot == WINDOW - 1 or index == self.e_t.shape[1] - 1:
            self.e_g[:, index - slot : index + 1] = self._kernel.errors(self.recent_bests)[:, : slot + 1]

    def _diversity(self, positions: Array) -> Array:
        np.subtract(positions, self._shares @ positions, out=self._offsets)
        distances = np.sqrt(np.vecdot(self._offsets, self._offsets))
        diversity: Array = np.vecdot(distances, self._shares)
        if not math.isfinite(diversity.sum()):  # squares overflow long before positions do
            for run in np.flatnonzero(~np.isfinite(diversity)):
                diversity[run] = exact_diversity(positions[run])
        return diversity

    def traces(self, run: int) -> dict[str, Array]:
        """One run's traces as float32, errors in the target's own units, infinity in place of NaN."""
        e_t = self.e_t[run].astype(np.float64)
        # One network's e_g can round differently in another slot of the window: keep its first value.
        changes = np.flatnonzero(np.append(True, e_t[1:] != e_t[:-1]))
        e_g = self.e_g[run, changes].astype(np.float64).repeat(np.diff(changes, append=len(e_t)))
        unit = self._units[run]
        named = {"e_t": e_t * unit, "e_g": e_g * unit, "diversity": self.diversity[run]}
        return {name: np.where(np.isnan(v), np.inf, v).astype(np.float32) for name, v in named.items()}
