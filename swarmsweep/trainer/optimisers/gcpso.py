"""Guaranteed convergence PSO (van den Bergh and Engelbrecht 2002): the leader searches around its best."""

from typing import ClassVar

import numpy as np

from swarmsweep.core.arrays import Array
from swarmsweep.core.parameters import Parameter
from swarmsweep.trainer.optimiser import Group
from swarmsweep.trainer.optimisers.pso import Pso

# fmt: off
SEARCH = (
    Parameter("initial_rho", float, 1.0, "GCPSO's first search radius", least=0, above_least=True, per_run=True),
    Parameter("success_threshold", int, 15, "successes in a row after which GCPSO doubles its radius",
              least=0, per_run=True),
    Parameter("failure_threshold", int, 5, "failures in a row after which GCPSO halves its radius",
              least=0, per_run=True),
)
# fmt: on


class Gcpso(Pso):
    """Its own arrays are (runs, swarms): here a run is one swarm, and in NichePSO several."""

    state: ClassVar[tuple[str, ...]] = (*Pso.state, "rho", "successes", "failures", "record")
    parameters: ClassVar[tuple[Parameter, ...]] = (*Pso.parameters, *SEARCH)
    shared_microseconds: ClassVar[float] = 45

    def __init__(self, group: Group, start: Array, swarms: int = 1) -> None:
        super().__init__(group, start)
        runs, _, dimensions = start.shape
        self._initial_rho = group.each("initial_rho")[:, None]
        self.rho = self._initial_rho.repeat(swarms, axis=1)
        self.successes, self.failures = np.zeros((2, runs, swarms), np.int64)
        self.record = np.full((runs, swarms), np.inf, start.dtype)
        self._success_threshold = group.each("success_threshold")[:, None]
        self._failure_threshold = group.each("failure_threshold")[:, None]
        self._rho_limits = np.finfo(start.dtype).tiny, np.finfo(start.dtype).max / 4
        self._search = group.uniforms("search", (swarms, dimensions))

    def _swarm_leaders(self) -> tuple[Array, Array | slice]:
        """Each swarm's leader as a flat index, and which of the swarms exist."""
        return self._leaders()[:, None], slice(None)

    def _accelerate(self) -> None:
        """A leader's velocity is instead: best - x + w v + rho (1 - 2 r)"""
        leaders, existing = self._swarm_leaders()
        velocity = self._flat_bests.take(leaders, axis=0)
        velocity -= self._flat_positions.take(leaders, axis=0)
        velocity += self._controls.inertia * self._flat_velocities.take(leaders, axis=0)
        velocity += self.rho[:, :, None] * (1 - self._search.draw(2.0))
        super()._accelerate()
        self._flat_velocities[leaders[existing]] = velocity[existing]

    def tell(self, errors: Array) -> bool:
        super().tell(errors)
        lowest = self.best_errors.take(self._swarm_leaders()[0])
        success = lowest < self.record
        self.record = lowest
        self.successes = (self.successes + 1) * success
        self.failures = (self.failures + 1) * ~success
        self.rho[self.successes > self._success_threshold] *= 2
        self.rho[self.failures > self._failure_threshold] /= 2
        self.rho.clip(*self._rho_limits, out=self.rho)
        return True
