"""Particle swarm optimisation with an inertia weight (Kennedy and Eberhart 1995; Shi and Eberhart 1998)."""

from typing import ClassVar

import numpy as np

from swarmsweep.core.arrays import Array, aligned, as_rows
from swarmsweep.core.parameters import Parameter
from swarmsweep.core.settings import Settings
from swarmsweep.trainer.optimiser import SWARM_SIZE, Group, Optimiser
from swarmsweep.trainer.optimisers import controls
from swarmsweep.trainer.optimisers.topology import neighbours

# fmt: off
TOPOLOGY = Parameter("topology", str, "lbest", "which particles share their best positions", component="topology")
WEIGHT_BOUND = Parameter("weight_bound", float, None, "a particle with a weight beyond this cannot update its "
                         "personal best, and its velocity is set to zero",
                         least=0, above_least=True, optional=True, per_run=True, none_is_infinite=True)
# fmt: on


class Pso(Optimiser):
    """The standard swarm, and a base for variants. A flat index counts particles through all runs.

    A subclass may override `ask`, `tell` and `best`. It may change `positions`, `velocities` and `bests` (runs,
    particles, dimensions) and `best_errors` (runs, particles), but only in place.

    >>> class Damped(Pso):
    ...     def tell(self, errors):
    ...         self.velocities[errors > self.best_errors] *= 0.5
    ...         return super().tell(errors)
    """

    state: ClassVar[tuple[str, ...]] = ("positions", "velocities", "bests", "best_errors", "asked", "v_max")
    parameters: ClassVar[tuple[Parameter, ...]] = (
        *(TOPOLOGY, SWARM_SIZE, controls.CONSTRICTION, controls.INERTIA, controls.C1, controls.C2, controls.V_MAX),
        *(controls.INERTIA_END, controls.C1_END, controls.C2_END, controls.V_MAX_DECAY, WEIGHT_BOUND),
    )
    positions: Array

    def __init__(self, group: Group, start: Array) -> None:
        runs, particles, dimensions = start.shape
        self._bound = group.each("weight_bound")[:, None, None]
        self._bounded = bool(np.isfinite(self._bound).any())
        self.positions, self.velocities, self.bests, self._pull = (aligned(start.shape, start.dtype) for _ in range(4))
        self.positions[:] = self.bests[:] = start.clip(-self._bound, self._bound)
        self.best_errors = np.full((runs, particles), np.inf, start.dtype)
        self.asked = np.zeros(runs, np.int64)

        self._controls = controls.Controls(group)
        self.v_max = self._controls.v_max
        self._random = group.uniforms("velocity", (2, particles, dimensions))

        table = neighbours(group.settings, particles)
        self._first_particle = np.arange(runs) * particles
        self._neighbours = self._first_particle[:, None, None] + table
        rows = np.arange(runs * len(table)).reshape(runs, -1).repeat(particles // len(table), axis=1)
        self._first_neighbour = rows * table.shape[1]
        self._flat_positions, self._flat_velocities, self._flat_bests = (
            values.reshape(-1, dimensions) for values in (self.positions, self.velocities, self.bests)
        )
        self._position_rows, self._best_rows = as_rows(self.positions), as_rows(self.bests)

    @classmethod
    def objection(cls, settings: Settings) -> str | None:
        return controls.objection(settings)

    def ask(self) -> Array:
        if asked := self.asked.item(0):
            self._controls.advance(asked - 1)
            self._accelerate()
            if self._controls.clamps:
                self.velocities.clip(-self._controls.clamp, self._controls.clamp, out=self.velocities)
            self.positions += self.velocities
        self.asked.fill(asked + 1)
        return self.positions

    def _guides(self) -> tuple[Array, Array]:
        """The flat index of each particle's neighbourhood best, and the strength of its pull."""
        fittest = self.best_errors.take(self._neighbours).argmin(2)
        return self._neighbours.take(self._first_neighbour + fittest), self._controls.c2

    def _accelerate(self) -> None:
        """v = w v + c1 r1 (personal best - x) + c2 r2 (neighbourhood best - x)"""
        pull, (guides, c2) = self._pull, self._guides()
        counts, unit = self._random.draw_counts(), self._random.unit
        self.velocities *= self._controls.inertia

        np.subtract(self.bests, self.positions, pull)
        pull *= self._controls.c1 * unit
        pull *= counts[:, 0]
        self.velocities += pull

        self._flat_bests.take(guides, 0, pull, "clip")  # "raise" would copy twice
        pull -= self.positions
        pull *= c2 * unit
        pull *= counts[:, 1]
        self.velocities += pull

    def infeasible(self) -> Array | None:
        """Which particles lie beyond the weight bound, (R, particles); None if no run has one."""
        if not self._bounded:
            return None
        return np.asarray((np.abs(self.positions, out=self._pull) > self._bound).any(axis=2))

    def tell(self, errors: Array) -> bool:
        if (beyond := self.infeasible()) is not None:  # the repair of Venter and Sobieszczanski-Sobieski
            errors = np.where(beyond, np.inf, errors)
            self.velocities[beyond] = 0
        np.putmask(self._best_rows, errors < self.best_errors, self._position_rows)
        np.fmin(self.best_errors, errors, self.best_errors)
        return True

    def _leaders(self) -> Array:
        """The flat index of the particle that holds each run's swarm-wide best."""
        return self._first_particle + self.best_errors.argmin(1)

    def best(self) -> tuple[Array, Array]:
        leaders = self._leaders()
        return self._flat_bests.take(leaders, 0), self.best_errors.take(leaders)
