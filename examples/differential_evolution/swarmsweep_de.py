"""Differential evolution, DE/rand/1/bin (Storn and Price 1997). Arrays are (runs, individuals, dimensions)."""

import numpy as np

from swarmsweep import SWARM_SIZE, Group, Optimiser, Parameter


class DifferentialEvolution(Optimiser):
    state = ("positions", "errors", "started")
    parameters = (
        SWARM_SIZE,
        Parameter("scale_factor", float, 0.5, "weight of the difference", least=0, most=2, per_run=True),
        Parameter("crossover", float, 0.9, "chance of taking a mutant's weight", least=0, most=1, per_run=True),
    )

    @classmethod
    def objection(cls, settings: dict) -> str | None:
        return "swarm_size must be at least 4" if settings["swarm_size"] < 4 else None

    def __init__(self, group: Group, start: np.ndarray) -> None:
        runs, size, dimensions = start.shape
        self.positions, self.errors, self.started = start, np.full((runs, size), np.inf), np.zeros(runs, bool)
        self.scale, self.rate = group.each("scale_factor")[:, None, None], group.each("crossover")[:, None, None]
        self.picks, self.coins = group.uniforms("picks", (size, size)), group.uniforms("coins", (size, dimensions))
        self.runs = np.arange(runs)

    def ask(self) -> np.ndarray:
        self.trials = self.positions
        if self.started[0]:
            others = (self.picks.draw() + np.eye(self.errors.shape[1])).argsort(axis=2)  # itself comes last
            a, b, c = (self.positions[self.runs[:, None], others[:, :, i]] for i in range(3))
            coins = self.coins.draw()
            crossed = (coins < self.rate) | (coins == coins.min(axis=2, keepdims=True))  # one weight at least
            self.trials = np.where(crossed, a + self.scale * (b - c), self.positions)
        self.started[:] = True
        return self.trials

    def tell(self, errors: np.ndarray) -> bool:
        better = errors < self.errors
        self.positions[better], self.errors[better] = self.trials[better], errors[better]
        return True

    def best(self) -> tuple[np.ndarray, np.ndarray]:
        fittest = self.errors.argmin(axis=1)
        return self.positions[self.runs, fittest], self.errors[self.runs, fittest]
