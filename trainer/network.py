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
    "adaptive": Activation(np.tanh, (0.1, 0.9), slope=0.5, gain=0.5, shift=0.5),  # times each unit's λ and γ
    "tanh": Activation(np.tanh, (-0.9, 0.9)),
    "linear": Activation(None, (-0.9, 0.9)),
}


@dataclass(frozen=True)
class Network:
    """A position lists each hidden unit's weights, then each output unit's; a unit's bias weight is last.

    An adaptive network (PSO-LG) goes on with every unit's steepness λ, then every unit's height γ.
    """

    inputs: int
    hidden: int
    outputs: int
    activation: str
    steepness: float

    @property
    def hidden_weights(self) -> int:
        return self.hidden * (self.inputs + 1)

    @property
    def weights(self) -> int:
        return self.hidden_weights + self.outputs * (self.hidden + 1)

    @property
    def adaptive_units(self) -> int:
        return self.hidden + self.outputs if self.activation == "adaptive" else 0

    @property
    def dimensions(self) -> int:
        return self.weights + 2 * self.adaptive_units

    def starting_positions(self, source: np.random.Generator, count: int, largest_target: float) -> Array:
        """Weights uniform in ±1/√fan-in, λ in (0, 2] and γ in (0, largest target]."""
        fan_in = np.full(self.weights, self.hidden + 1)
        fan_in[: self.hidden_weights] = self.inputs + 1
        weights = source.uniform(-1, 1, (count, self.weights)) / np.sqrt(fan_in)
        highs = np.repeat([2.0, largest_target], self.adaptive_units)
        return np.hstack([weights, highs * (1 - source.random((count, len(highs))))])
