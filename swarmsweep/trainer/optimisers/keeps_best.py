"""A base for optimisers whose candidates may get worse, and which must remember their best."""

from typing import ClassVar

import numpy as np

from swarmsweep.core.arrays import Array
from swarmsweep.trainer.optimiser import Group, Optimiser


class KeepsBest(Optimiser):
    state: ClassVar[tuple[str, ...]] = ("bests", "best_errors")

    def __init__(self, group: Group, start: Array) -> None:
        self.bests, self.best_errors = start[:, 0].copy(), np.full(len(start), np.inf, start.dtype)
        self._runs = np.arange(len(start))

    def remember(self, candidates: Array, errors: Array) -> None:
        if errors.shape[1] == 1:
            fittest, lowest = candidates[:, 0], errors[:, 0]
        else:
            places = np.fmin(errors, np.inf).argmin(axis=1)
            fittest, lowest = candidates[self._runs, places], errors[self._runs, places]
        np.copyto(self.bests, fittest, where=(lowest < self.best_errors)[:, None])
        np.fmin(self.best_errors, lowest, out=self.best_errors)

    def best(self) -> tuple[Array, Array]:
        return self.bests, self.best_errors
