"""The shape of a network with one hidden layer, and how its weights lie in a particle's position."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from swarmsweep.trainer.arrays import Array


class Activation(NamedTuple):
    """f(net) = shift + gain * core(slope * net). The kernel folds the constants away and runs `core` alone."""

    core: np.ufunc | None
    target_range: tuple[float, float]
    slope: float = 1.0
    gain: float = 1.0
    shift: float = 0.0


ACTIVATIONS = {
    "sigmoid": Activation(np.tanh, (0.1, 0.9), slope=0.5, gain=0.5, shift=0.5),
    "tanh": Activation(np.tanh, (-0.9, 0.9)),
    "linear": Activation(None, (-0.9, 0.9)),
}


@dataclass(frozen=True)
class Network:
    """A position lists each hidden unit's weights, then each output unit's; a unit's bias weight is last."""

    inputs: int
    hidden: int
    outputs: int
    activation: str
    steepness: float

    @property
    def hidden_weights(self) -> int:
        return self.hidden * (self.inputs + 1)

    @property
    def dimensions(self) -> int:
        return self.hidden_weights + self.outputs * (self.hidden + 1)

    def starting_weights(self, source: np.random.Generator, count: int) -> Array:
        """`count` positions, uniform in ±1/√fan-in."""
        fan_in = np.full(self.dimensions, self.hidden + 1)
        fan_in[: self.hidden_weights] = self.inputs + 1
        weights: Array = source.uniform(-1, 1, (count, self.dimensions)) / np.sqrt(fan_in)
        return weights
