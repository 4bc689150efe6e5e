"""A forward pass that keeps every layer's values, for gradients and for measures of the hidden units."""

from functools import cached_property
from typing import cast

import numpy as np

from swarmsweep.core.arrays import Array
from swarmsweep.trainer.problems.network.activations import Activation
from swarmsweep.trainer.problems.network.kernel import Chunk, Kernel
from swarmsweep.trainer.problems.network.tiling import Tiling


def _slopes(activation: Activation, cores: Array) -> Array:
    assert activation.derivative
    return cast(Array, activation.derivative(cores))


def _back_through(weights: Array, delta: Array, out: Array | None = None) -> Array:
    """weightsᵀ @ delta. For a single unit numpy's matmul leaves BLAS, and is far slower than a product."""
    return (np.multiply if delta.shape[2] == 1 else np.matmul)(weights.swapaxes(2, 3), delta, out=out)


class InnerKernel(Kernel):
    def _tile(self, runs: int, count: int) -> Tiling:
        width = super()._tile(runs, count).samples
        return Tiling(samples=width, panel=width, runs=runs, networks=count, stacked=count)


class HiddenKernel(InnerKernel):
    folds = False

    def hidden_outputs(self, positions: Array) -> Array:
        """(R, N, all hidden units, all samples), before any adaptive height."""
        hidden, cores = self._network.hidden, self._blocks[0].cores
        parts = [np.concatenate(cores, axis=2)[..., : chunk.used] for chunk in self._cores(positions)]
        return hidden.shift + hidden.gain * np.concatenate(parts, axis=-1)


class GradientKernel(InnerKernel):
    @cached_property
    def _deltas(self) -> list[Array]:
        """Kept, since the allocator would hand such large arrays back to the system at every step."""
        return [np.empty(cores.shape, cores.dtype) for cores in self._blocks[0].cores]

    def errors_and_gradients(self, positions: Array, gradients: Array) -> Array:
        """Return the mean losses (R, N), and write their gradients into `gradients`."""
        network, out = self._network, self._out
        total: Array = np.zeros((), out.dtype)
        gradients[:] = 0
        layers = network.layers(gradients)
        first = np.zeros_like(self._layers.first) if self._layers.folded else layers[0]
        for chunk in self._cores(positions):
            slopes = _slopes(network.output, out)
            total = total + self._loss.total_and_slopes(self._for_loss(out), chunk.targets, chunk.used)
            out[..., chunk.used :] = 0
            out *= slopes
            first += self._propagate(chunk, layers)
        if self._layers.folded:
            self._unfold(first, network.layers(positions), layers)
        power = self._loss.power or 1
        gradients *= power * network.output.gain**power / self._loss.terms(self._total, network.outputs)
        return self._mean(total)

    def _propagate(self, chunk: Chunk, layers: list[Array]) -> Array:
        """Carry `_out`, the error's slope at the output nets, back. Return the first layer's gradient."""
        hidden, loaded, delta = self._network.hidden, self._layers, self._out
        for index, cores in reversed(list(enumerate(self._blocks[0].cores, start=1))):
            summed = loaded.slopes[index] * delta.sum(axis=3, keepdims=True)
            through = delta @ cores.swapaxes(2, 3)
            layers[index][..., :-1] += loaded.slopes[index] * hidden.gain * through + hidden.shift * summed
            layers[index][..., -1:] -= summed
            delta = _back_through(loaded.weights[index - 1], delta, self._deltas[index - 1])
            delta *= _slopes(hidden, cores)
        stacked = delta.reshape(len(delta), -1, delta.shape[3])
        return (stacked @ chunk.inputs[:, 0, 0].swapaxes(1, 2)).reshape(loaded.first.shape)

    def _unfold(self, gradient: Array, weights: list[Array], layers: list[Array]) -> None:
        """From the gradient of a linear network's one matrix to those of its layers."""
        steepness, products = self._network.steepness, self._layers.products(weights[:-1])
        for index in range(len(layers) - 1, 0, -1):
            layers[index][..., -1] = gradient[..., -1]
            gradient = steepness * gradient
            layers[index][..., :-1] = gradient @ products[index - 1].swapaxes(2, 3)
            gradient = _back_through(weights[index][..., :-1], gradient)
        layers[0][:] = gradient
