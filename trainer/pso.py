"""Particle swarm optimisation with an inertia weight (Kennedy and Eberhart 1995; Shi and Eberhart 1998)."""

from typing import ClassVar

import numpy as np

from swarmsweep.trainer.arrays import Array, aligned
from swarmsweep.trainer.optimiser import Group, Optimiser
from swarmsweep.trainer.topology import neighbours


class Pso(Optimiser):
    """Arrays are (runs, particles, dimensions). A flat index counts particles through all runs."""

    state: ClassVar[tuple[str, ...]] = ("positions", "velocities", "bests", "best_errors", "started")

    def __init__(self, group: Group, start: Array) -> None:
        runs, particles, dimensions = start.shape
        self.positions, self.velocities, self.bests, self._pull = (
            aligned(start.shape, start.dtype) for _ in range(4)
        )
        self.positions[:] = self.bests[:] = start
        self.best_errors = np.full((runs, particles), np.inf, start.dtype)
        self.started = np.zeros(runs, bool)

        self._inertia = group.each("inertia")[:, None, None]
        self._accelerations = np.stack([group.each("c1"), group.each("c2")], axis=1)[:, :, None, None]
        self._v_max = group.each("v_max")[:, None, None]
        self._clamped = bool(np.isfinite(self._v_max).any())
        self._random = group.uniforms("velocity", (2, particles, dimensions))

        table = neighbours(group.shared("topology"), particles, group.shared("neighbourhood_size"))
        self._first_particle = np.arange(runs) * particles
        self._neighbours = self._first_particle[:, None, None] + table
        self._first_neighbour = np.arange(runs * len(table)).reshape(runs, -1) * table.shape[1]
        self._guides = np.empty((runs, particles), np.intp)
        self._flat_positions = self.positions.reshape(-1, dimensions)
        self._flat_bests = self.bests.reshape(-1, dimensions)

    def ask(self) -> Array:
        if self.started[0]:
            self._accelerate()
            if self._clamped:
                self.velocities.clip(-self._v_max, self._v_max, out=self.velocities)
            self.positions += self.velocities
        else:
            self.started[:] = True
        return self.positions

    def _accelerate(self) -> None:
        """v = w v + c1 r1 (personal best - x) + c2 r2 (neighbourhood best - x)"""
        pull, factors = self._pull, self._random.draw(self._accelerations)
        self.velocities *= self._inertia

        np.subtract(self.bests, self.positions, out=pull)
        pull *= factors[:, 0]
        self.velocities += pull

        fittest = self.best_errors.take(self._neighbours).argmin(axis=2)
        self._guides[:] = self._neighbours.take(self._first_neighbour + fittest)
        self._flat_bests.take(self._guides, axis=0, out=pull, mode="clip")  # "raise" would copy twice
        pull -= self.positions
        pull *= factors[:, 1]
        self.velocities += pull

    def tell(self, errors: Array) -> bool:
        improved = (errors < self.best_errors).ravel().nonzero()[0]
        self._flat_bests[improved] = self._flat_positions.take(improved, axis=0)
        np.fmin(self.best_errors, errors, out=self.best_errors)
        return True

    def _leaders(self) -> Array:
        """The flat index of the particle that holds each run's swarm-wide best."""
        leaders: Array = self._first_particle + self.best_errors.argmin(axis=1)
        return leaders

    def best(self) -> tuple[Array, Array]:
        leaders = self._leaders()
        return self._flat_bests.take(leaders, axis=0), self.best_errors.take(leaders)
