"""Another library's optimiser, wrapped: `algorithm = "wrapped.py:PyCma"`. It needs `pip install cma`."""

import cma
import numpy as np
from numpy.typing import NDArray

from swarmsweep import Group, Optimiser

Array = NDArray[np.floating]


class PyCma(Optimiser):
    state = None  # the library's state is not arrays, so there are no checkpoints

    def __init__(self, group: Group, start: Array) -> None:
        self.searches = []
        for run, points in zip(group.runs, start, strict=True):
            normal = run.stream("cma").standard_normal  # in place of numpy's global generator
            options = {
                "popsize": len(points),
                "seed": np.nan,
                "verbose": -9,
                "randn": lambda *shape, draw=normal: draw(shape),
            }
            self.searches.append(
                cma.CMAEvolutionStrategy(points[0].astype(float), 0.3 * float(np.ptp(points)), options)
            )
        self.weights, self.errors = start[:, 0].copy(), np.full(len(start), np.inf)

    def ask(self) -> Array:
        self.asked = [search.ask() for search in self.searches]
        self.candidates = np.array(self.asked, self.weights.dtype)
        return self.candidates

    def tell(self, errors: Array) -> bool:
        for run, own in enumerate(np.fmin(errors, np.inf)):
            self.searches[run].tell(self.asked[run], own.tolist())
            if own.min() < self.errors[run]:
                self.weights[run], self.errors[run] = self.candidates[run, own.argmin()], own.min()
        return True

    def best(self) -> tuple[Array, Array]:
        return self.weights, self.errors
