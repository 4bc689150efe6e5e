"""How fast this machine moves a swarm, from a few milliseconds of timing. No result depends on it."""

import timeit
from functools import cache
from typing import NamedTuple

import numpy as np

from swarmsweep.core.arrays import Call
from swarmsweep.core.settings import Settings
from swarmsweep.trainer.optimiser import Group, Run
from swarmsweep.trainer.optimisers.pso import Pso

PARTICLES, DIMENSIONS = 25, 1000
REFERENCE_MOVE = 6_000  # nanoseconds for the smallest swarm's move, which is all the interpreter's
MOVE_SHARE = 0.8  # of the work on each dimension; the rest is diversity, bests and loading the weights


class SwarmSpeed(NamedTuple):
    dimension: float  # nanoseconds for each dimension of each particle
    interpreter: float  # a factor on the times that are given at the reference speed


REFERENCE = SwarmSpeed(dimension=2.5, interpreter=1.0)  # float32 on an AMD Zen 5


def nanoseconds(step: Call) -> float:
    """The best of several tries: the first fills the cache, and any may be interrupted."""
    return 1e9 * min(timeit.repeat(step, number=1, repeat=10))


def _move(particles: int, dimensions: int, precision: str) -> float:
    settings = Settings.resolve("timing", {"precision": precision, "topology": "gbest", "inertia": 0.5})
    swarm = Pso(Group([Run(settings, 0)]), np.ones((1, particles, dimensions), precision))
    swarm.ask()  # the first asks for the start, without a move
    return nanoseconds(swarm.ask)


@cache
def swarm_speed(precision: str) -> SwarmSpeed:
    dimension = _move(PARTICLES, DIMENSIONS, precision) / (PARTICLES * DIMENSIONS * MOVE_SHARE)
    return SwarmSpeed(dimension, _move(2, 2, precision) / REFERENCE_MOVE)
