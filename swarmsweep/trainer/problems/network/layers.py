"""Networks' weights as the kernel multiplies them, with the activations' constants folded in.

Shapes: R runs, N networks per run.
"""

from functools import partial
from itertools import pairwise

import numpy as np
from numpy.typing import DTypeLike

from swarmsweep.core.arrays import Array, Call, aligned
from swarmsweep.trainer.problems.network.architecture import Network


class Layers:
    """`first` is (R, N, units, inputs + 1). Each later layer has `weights` (R, N, units, fan-in) and `biases`."""

    def __init__(self, network: Network, runs: int, count: int, dtype: DTypeLike, fold: bool) -> None:
        self._network = network
        self.folded = fold and network.hidden.linear  # linear layers multiply out into one
        self.sizes = (network.sizes[0], network.outputs) if self.folded else network.sizes
        activations = [*[network.hidden] * (len(self.sizes) - 2), network.output]
        self.slopes = [activation.slope * network.steepness for activation in activations]

        self.first = aligned((runs, count, self.sizes[1], self.sizes[0] + 1), dtype)
        later = list(pairwise(self.sizes[1:]))
        self.weights = [aligned((runs, count, units, fan_in), dtype) for fan_in, units in later]
        self.biases = [aligned((runs, units, count, 1), dtype).swapaxes(1, 2) for _, units in later]
        self.heights: Array | None = None  # the output units' γ, (R, N, outputs, 1), if they adapt
        # slope * (w · (shift + gain * core) - bias) = (slope * gain * w) · core + slope * (shift * Σw - bias)
        self._bias_factors = [
            (slope * np.append(np.full(fan_in, network.hidden.shift), -1)).astype(dtype)[:, None]
            for (fan_in, _), slope in zip(later, self.slopes[1:], strict=True)
        ]
        self._source: Array | None = None
        self._loading: list[Call] = []

    def load(self, positions: Array) -> None:
        if positions is not self._source:  # optimisers mostly hand over one buffer again and again
            self._loading = self._plan_loading(self._matrices(positions))
        for call in self._loading:
            call()

    def _matrices(self, positions: Array) -> list[Array]:
        if self._network.hidden.adaptive:
            return self._adapted(positions)
        if self.folded:
            return self.products(self._network.layers(positions))[-1:]
        self._source = np.ascontiguousarray(positions)  # so that its layers are views, which follow it
        return self._network.layers(self._source)

    def products(self, layers: list[Array]) -> list[Array]:
        """For each layer of a linear network, the one matrix that gives its net inputs from the inputs."""
        products = layers[:1]
        for layer in layers[1:]:
            products.append((self._network.steepness * layer[..., :-1]) @ products[-1])
            products[-1][..., -1] += layer[..., -1]
        return products

    def _adapted(self, positions: Array) -> list[Array]:
        """The layers with each unit's λ and γ multiplied in, except the output units' γ."""
        network, layers = self._network, []
        steepness, heights = np.split(positions[:, :, network.weights :, None], 2, axis=2)
        first = 0
        for layer in network.layers(positions):
            _, _, units, fan_in = layer.shape
            layers.append(layer * steepness[:, :, first : first + units])
            if first:
                layers[-1][..., :-1] *= heights[:, :, first - fan_in + 1 : first].swapaxes(2, 3)
            first += units
        self.heights = heights[:, :, -network.outputs :]
        return layers

    def _plan_loading(self, layers: list[Array]) -> list[Call]:
        calls: list[Call] = [partial(np.copyto, self.first, layers[0])]
        for layer, slope, weights, factors, bias in zip(
            layers[1:], self.slopes[1:], self.weights, self._bias_factors, self.biases, strict=True
        ):
            factor = np.array(slope * self._network.hidden.gain, weights.dtype)
            calls += [partial(np.copyto, weights, layer[..., :-1]), partial(np.multiply, weights, factor, weights)]
            calls.append(partial(np.matmul, layer.swapaxes(1, 2), factors, bias.swapaxes(1, 2)))
        return calls
