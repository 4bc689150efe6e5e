"""How fast this machine evaluates networks, from a few milliseconds of timing. No result depends on it."""

from functools import cache, partial
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from swarmsweep.trainer.problems.network.activations import ACTIVATIONS
from swarmsweep.trainer.problems.network.architecture import Network
from swarmsweep.trainer.problems.network.data import Samples
from swarmsweep.trainer.problems.network.kernel import Kernel
from swarmsweep.trainer.problems.network.routes import routed
from swarmsweep.trainer.speed import PARTICLES, nanoseconds

UNITS, SAMPLES, FEW_INPUTS, MANY_INPUTS = 16, 320, 4, 44


class KernelSpeed(NamedTuple):
    unit: float  # nanoseconds for each unit and sample
    weight: float  # and for each weight and sample


REFERENCE = KernelSpeed(unit=0.22, weight=0.009)  # float32 on an AMD Zen 5


@cache
def kernel_speed(activation: str, precision: str, route: str | None) -> KernelSpeed:
    """A sigmoid stands in for a plug-in's activation, and for a linear network's output units."""
    sigmoid, source = ACTIVATIONS["sigmoid"], np.random.default_rng(0)
    hidden = ACTIVATIONS.get(activation, sigmoid)

    def per_unit(inputs: int) -> float:
        network = routed(Network((inputs, UNITS, 1), sigmoid if hidden.linear else hidden, sigmoid), route)
        samples = Samples(source.uniform(-2, 2, (SAMPLES, inputs)), np.zeros((SAMPLES, 1)), np.arange(SAMPLES))
        positions = network.starting_positions(source, PARTICLES, None, 1.0).astype(precision)[None]
        kernel = Kernel(network, [samples], PARTICLES, precision)
        return nanoseconds(partial(kernel.errors, positions)) / (PARTICLES * SAMPLES * (UNITS + 2))

    with threadpool_limits(1):
        few, many = per_unit(FEW_INPUTS), per_unit(MANY_INPUTS)
    weight = max(0.0, many - few) / (MANY_INPUTS - FEW_INPUTS) * (UNITS + 2) / UNITS
    return KernelSpeed(max(few - weight * (FEW_INPUTS + 1), few / 4), weight)
