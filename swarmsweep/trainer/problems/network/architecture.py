"""The shape of a network, and how its weights lie in a particle's position."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from swarmsweep.core.arrays import Array
from swarmsweep.trainer.problems.network.activations import Activation
from swarmsweep.trainer.problems.network.settings import NetworkSettings


@dataclass(frozen=True)
class Network:
    """A position lists each unit's weights, layer by layer; a unit's bias weight is its last.

    An adaptive network (PSO-LG) goes on with every unit's steepness λ, then every unit's height γ.
    """

    sizes: tuple[int, ...]  # the inputs, each hidden layer, the outputs
    hidden: Activation
    output: Activation
    steepness: float = 1.0

    @classmethod
    def of(cls, inputs: int, outputs: int, settings: NetworkSettings) -> Network:
        sizes = (inputs, *settings.layers, outputs)
        return cls(sizes, settings.hidden_units, settings.output_units, settings.steepness)

    @property
    def outputs(self) -> int:
        return self.sizes[-1]

    @cached_property
    def _spans(self) -> list[tuple[int, int, int]]:
        """Each layer's first weight, the end of its weights, and its units."""
        ends = np.cumsum([0, *(units * (fan_in + 1) for fan_in, units in pairwise(self.sizes))]).tolist()
        return list(zip(ends, ends[1:], self.sizes[1:], strict=False))

    @property
    def weights(self) -> int:
        return self._spans[-1][1]

    @property
    def adaptive_units(self) -> int:
        return sum(self.sizes[1:]) if self.hidden.adaptive else 0

    @property
    def dimensions(self) -> int:
        return self.weights + 2 * self.adaptive_units

    def layers(self, positions: Array) -> list[Array]:
        """Views (R, N, units, fan-in + 1) into `positions` (R, N, dimensions)."""
        runs, count, _ = positions.shape
        return [positions[:, :, start:end].reshape(runs, count, units, -1) for start, end, units in self._spans]

    def starting_positions(
        self, source: np.random.Generator, count: int, start_range: float | None, largest_target: float
    ) -> Array:
        """Weights uniform in ±start_range, or else in ±1/√fan-in; λ in (0, 2] and γ in (0, largest target]."""
        weights = source.uniform(-1, 1, (count, self.weights))
        for start, end, units in self._spans:
            weights[:, start:end] /= 1 / start_range if start_range else np.sqrt((end - start) / units)
        highs = np.repeat([2.0, largest_target], self.adaptive_units)
        return np.hstack([weights, highs * (1 - source.random((count, len(highs))))])
