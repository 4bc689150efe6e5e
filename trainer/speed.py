"""How fast this machine trains, from a few milliseconds of the trainer's own steps.

It serves estimates and the size of batches, on which no result depends.
"""

import timeit
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from swarmsweep.trainer.activations import ACTIVATIONS
from swarmsweep.trainer.catalogue import VERSIONS
from swarmsweep.trainer.data import Patterns
from swarmsweep.trainer.kernel import Kernel
from swarmsweep.trainer.network import Network
from swarmsweep.trainer.optimiser import Group, Run
from swarmsweep.trainer.pso import Pso
from swarmsweep.trainer.routes import routed

PARTICLES, UNITS, PATTERNS, FEW_INPUTS, MANY_INPUTS = 25, 16, 320, 4, 44
DIMENSIONS = 1000
REFERENCE_MOVE = 6_000  # nanoseconds for the smallest swarm's move, which is all the interpreter's
MOVE_SHARE = 0.8  # of the work on each dimension; the rest is diversity, bests and loading the weights


class Speed(NamedTuple):
    """Nanoseconds."""

    unit: float  # for each unit and pattern
    weight: float  # for each weight and pattern
    dimension: float  # of each particle
    interpreter: float  # a factor on the times that are given at the reference speed


REFERENCE = Speed(unit=0.22, weight=0.009, dimension=2.5, interpreter=1.0)  # float32 on an AMD Zen 5


def _nanoseconds(step: Callable[[], object]) -> float:
    """The best of several tries: the first fills the cache, and any may be interrupted."""
    return 1e9 * min(timeit.repeat(step, number=1, repeat=10))


def _per_unit(inputs: int, activation: str, precision: str, route: str | None) -> float:
    network = Network.of(inputs, 1, {"hidden": UNITS, "activation": activation, "output_activation": "sigmoid"})
    source = np.random.default_rng(0)
    patterns = Patterns(source.uniform(-2, 2, (PATTERNS, inputs)), np.zeros((PATTERNS, 1)), np.arange(PATTERNS))
    positions = network.starting_positions(source, PARTICLES, None, 1.0).astype(precision)[None]
    kernel = Kernel(routed(network, route), [patterns], PARTICLES, precision)
    return _nanoseconds(partial(kernel.errors, positions)) / (PARTICLES * PATTERNS * (UNITS + 2))


def _move(particles: int, dimensions: int, precision: str) -> float:
    settings = {"precision": precision, "generator": "sfc64", "inertia": 0.5, "c1": 1.0, "c2": 1.0}
    swarm = Pso(Group([Run(settings, 0)]), np.ones((1, particles, dimensions), precision))
    swarm.ask()  # the first asks for the start, without a move
    return _nanoseconds(swarm.ask)


@cache
def measured_speed(activation: str, precision: str, route: str | None) -> Speed:
    """A sigmoid stands in for a plug-in's activation, and for a linear network's output units."""
    if activation == "linear" or id(ACTIVATIONS[activation]) in VERSIONS:
        activation = "sigmoid"
    with threadpool_limits(1):
        few, many = (_per_unit(inputs, activation, precision, route) for inputs in (FEW_INPUTS, MANY_INPUTS))
        dimension = _move(PARTICLES, DIMENSIONS, precision) / (PARTICLES * DIMENSIONS * MOVE_SHARE)
        interpreter = _move(2, 2, precision) / REFERENCE_MOVE
    weight = max(0.0, many - few) / (MANY_INPUTS - FEW_INPUTS) * (UNITS + 2) / UNITS
    return Speed(max(few - weight * (FEW_INPUTS + 1), few / 4), weight, dimension, interpreter)
