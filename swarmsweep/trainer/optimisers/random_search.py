"""Pure random search (Brooks 1958): uniform within a function's bounds, or within the range of a network's start."""

import numpy as np

from swarmsweep.core.arrays import Array
from swarmsweep.trainer.optimiser import Group
from swarmsweep.trainer.optimisers.keeps_best import KeepsBest


class RandomSearch(KeepsBest):
    def __init__(self, group: Group, start: Array) -> None:
        super().__init__(group, start)
        reach = abs(start).max(axis=(1, 2), keepdims=True)
        low, high = group.bounds or (-reach, reach)
        self._low, self._width = np.asarray(low, start.dtype), np.asarray(high - low, start.dtype)
        self._random = group.uniforms("samples", start.shape[1:])

    def ask(self) -> Array:
        self._samples = self._random.draw(self._width)
        self._samples += self._low
        return self._samples

    def tell(self, errors: Array) -> bool:
        self.remember(self._samples, errors)
        return True
