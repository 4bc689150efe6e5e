"""Guaranteed convergence PSO (van den Bergh and Engelbrecht 2002): the leader searches around its best."""

import numpy as np

from swarmsweep.trainer.arrays import Array
from swarmsweep.trainer.optimiser import Group
from swarmsweep.trainer.pso import Pso


class Gcpso(Pso):
    state = (*Pso.state, "rho", "successes", "failures", "record")

    def __init__(self, group: Group, start: Array) -> None:
        super().__init__(group, start)
        runs, _, dimensions = start.shape
        self.rho = group.each("initial_rho")
        self.successes = np.zeros(runs, np.int64)
        self.failures = np.zeros(runs, np.int64)
        self.record = np.full(runs, np.inf, start.dtype)
        self._success_threshold = group.each("success_threshold")
        self._failure_threshold = group.each("failure_threshold")
        self._rho_limits = np.finfo(start.dtype).tiny, np.finfo(start.dtype).max / 4
        self._search = group.uniforms("search", (dimensions,))
        self._flat_velocities = self.velocities.reshape(-1, dimensions)

    def _accelerate(self) -> None:
        """The leader's velocity is instead: best - x + w v + rho (1 - 2 r)"""
        leaders = self._leaders()
        velocity = self._flat_bests.take(leaders, axis=0)
        velocity -= self._flat_positions.take(leaders, axis=0)
        velocity += self._inertia[:, 0] * self._flat_velocities.take(leaders, axis=0)
        velocity += self.rho[:, None] * (1 - self._search.draw(2.0))
        super()._accelerate()
        self._flat_velocities[leaders] = velocity

    def tell(self, errors: Array) -> bool:
        super().tell(errors)
        lowest = self.best_errors.min(axis=1)
        success = lowest < self.record
        self.record = lowest
        self.successes = (self.successes + 1) * success
        self.failures = (self.failures + 1) * ~success
        self.rho[self.successes > self._success_threshold] *= 2
        self.rho[self.failures > self._failure_threshold] /= 2
        self.rho.clip(*self._rho_limits, out=self.rho)
        return True
