"""Cooperative PSO, CPSO-S (van den Bergh and Engelbrecht 2004): a swarm for each part of the weight vector.

A particle is judged in the context of the other parts' bests, so an iteration asks once for each part.
"""

import math
from itertools import pairwise

import numpy as np

from swarmsweep.core.arrays import Array
from swarmsweep.core.parameters import Parameter
from swarmsweep.core.settings import Settings
from swarmsweep.trainer.optimiser import Group, Optimiser
from swarmsweep.trainer.optimisers.pso import Pso


class CooperativePso(Optimiser):
    state = ("swarms", "context", "context_error")
    parameters = (*Pso.parameters, Parameter("parts", int, 4, "swarms in cooperative PSO", least=1, most=10_000))
    shared_microseconds = 90
    positions: Array

    def __init__(self, group: Group, start: Array) -> None:
        runs, particles, dimensions = start.shape
        parts = group.shared("parts")
        edges = [dimensions * part // parts for part in range(parts + 1)]
        self._spans = [slice(low, high) for low, high in pairwise(edges)]
        pieces = np.zeros((runs, parts, particles, math.ceil(dimensions / parts)), start.dtype)
        for part, span in enumerate(self._spans):  # a shorter part's last column stays at zero
            pieces[:, part, :, : span.stop - span.start] = start[:, :, span]
        self.swarms = Pso(group.repeated(parts, "part"), pieces.reshape(runs * parts, particles, -1))
        self._pieces = self.swarms.positions.reshape(pieces.shape)
        self.positions, self._candidates = start.copy(), start.copy()
        self._gather()
        self.context = self.positions[:, 0].copy()
        self.context_error = np.full(runs, np.inf, start.dtype)
        self._errors = np.empty(pieces.shape[:3], start.dtype)
        self._beyond: Array | None = None
        self._turn = 0

    @classmethod
    def evaluations_per_iteration(cls, settings: Settings) -> int:
        return int(settings.swarm_size * settings["parts"])

    @classmethod
    def objection(cls, settings: Settings) -> str | None:
        return Pso.objection(settings)

    def _gather(self) -> None:
        for part, span in enumerate(self._spans):
            self.positions[:, :, span] = self._pieces[:, part, :, : span.stop - span.start]

    def ask(self) -> Array:
        if self._turn == 0:
            self.swarms.ask()
            self._beyond = self.swarms.infeasible()
            self._gather()
        span = self._spans[self._turn]
        self._candidates[:] = self.context[:, None]
        self._candidates[:, :, span] = self.positions[:, :, span]
        return self._candidates

    def tell(self, errors: Array) -> bool:
        errors = np.fmin(errors, np.inf)
        if self._beyond is not None:
            errors[self._beyond.reshape(self._errors.shape)[:, self._turn]] = np.inf
        self._errors[:, self._turn] = errors
        runs = np.flatnonzero(errors.min(axis=1) < self.context_error)
        winners = errors[runs].argmin(axis=1)
        self.context[runs], self.context_error[runs] = self._candidates[runs, winners], errors[runs, winners]
        self._turn = (self._turn + 1) % len(self._spans)
        return self._turn == 0 and self.swarms.tell(self._errors.reshape(-1, errors.shape[1]))

    def best(self) -> tuple[Array, Array]:
        return self.context, self.context_error
