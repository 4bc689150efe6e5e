"""Differential evolution, DE/rand/1/bin (Storn and Price 1997). A generation is replaced at once."""

import numpy as np

from swarmsweep.core.arrays import Array, as_rows
from swarmsweep.core.parameters import Parameter
from swarmsweep.core.settings import Settings
from swarmsweep.trainer.optimiser import SWARM_SIZE, Group, Optimiser

DONORS = 3


class DifferentialEvolution(Optimiser):
    state = ("positions", "errors", "started")
    parameters = (
        SWARM_SIZE,
        Parameter("mutation", float, 0.5, "F, the weight of the difference", least=0, most=2, per_run=True),
        Parameter("recombination", float, 0.9, "CR, the share taken from the mutant", least=0, most=1, per_run=True),
    )
    shared_microseconds = 45
    positions: Array

    @classmethod
    def objection(cls, settings: Settings) -> str | None:
        return f"swarm_size must be at least {DONORS + 1}" if settings.swarm_size <= DONORS else None

    def __init__(self, group: Group, start: Array) -> None:
        runs, size, dimensions = start.shape
        self.positions, self._trials = start.copy(), start.copy()
        self.errors, self.started = np.full((runs, size), np.inf, start.dtype), np.zeros(runs, bool)
        self._mutation, self._recombination = (
            group.each(name)[:, None, None] for name in ("mutation", "recombination")
        )
        self._picks, self._coins = (
            group.uniforms("picks", (DONORS + 1, size)),
            group.uniforms("coins", (size, dimensions)),
        )
        self._ranges = np.array([size - 1, size - 2, size - 3, dimensions])[:, None]
        self._first, self._own = np.arange(runs)[:, None] * size, np.arange(size)

    def ask(self) -> Array:
        if self.started[0]:
            a, b, c, forced = (self._picks.draw() * self._ranges).astype(int).swapaxes(0, 1)
            b += b >= a  # three different steps round the population, none of them to the individual itself
            c += c >= np.minimum(a, b)
            c += c >= np.maximum(a, b)
            flat, size = self.positions.reshape(-1, self.positions.shape[2]), len(self._own)
            base, mutants, other = (flat.take(self._first + (self._own + step + 1) % size, 0) for step in (a, b, c))
            mutants -= other
            mutants *= self._mutation
            mutants += base
            crossed = self._coins.draw() < self._recombination
            np.put_along_axis(crossed, forced[:, :, None], True, 2)
            self._trials = np.where(crossed, mutants, self.positions)
        self.started[:] = True
        return self._trials

    def tell(self, errors: Array) -> bool:
        np.putmask(as_rows(self.positions), errors <= self.errors, as_rows(self._trials))
        np.fmin(self.errors, errors, self.errors)
        return True

    def best(self) -> tuple[Array, Array]:
        runs, fittest = np.arange(len(self.errors)), self.errors.argmin(axis=1)
        return self.positions[runs, fittest], self.errors[runs, fittest]
