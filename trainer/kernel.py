"""The forward pass of many networks on several runs' patterns, in blocks that stay in the cache.

Shapes: R runs, N networks per run, I inputs, H hidden units, K outputs, P patterns in a chunk.
Every BLAS call sees one run, in a shape that does not depend on R, so a run's bits do not depend on its batch.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from swarmsweep.trainer.arrays import CACHE_LINE, Array, aligned
from swarmsweep.trainer.data import Patterns
from swarmsweep.trainer.network import Network

BLOCK_BYTES = 600_000  # hidden values in flight: inside a core's own cache
SMALL_MATMUL = 1_000_000  # OpenBLAS multiplies without packing up to this many products
MOST_UNPACKED_INPUTS = 64  # with more inputs, packing pays for itself
PACKED_CHUNK_PATTERNS = 256
MOST_CHUNK_PATTERNS = 1024
LEAST_CHUNK_PATTERNS = 128
MOST_PADDING = 1.08
LEAST_MAGNITUDE = 1e-6  # a product unit takes an input of 0 for this


class Chunk(NamedTuple):
    inputs: Array  # (R, planes, I + 1, P), times the first layer's slope; product units have two planes
    targets: Array  # (R, 1, K, P), as the output core would give them
    used: int  # the rest of P is padding


class Step(NamedTuple):
    """From one layer's net inputs to the next one's, for the networks of a block."""

    nets: Array
    cores: Array  # the same memory, once activated, as (r, n, units, P)
    weights: Array
    next_nets: Array
    bias: Array | None  # the output layer's is added for all blocks at once


class Block(NamedTuple):
    runs: slice
    first: Array
    nets: Array
    steps: list[Step]


def _even_share(total: int, most: int) -> int:
    """The size of the fewest near-equal parts of at most `most` that cover `total`."""
    return math.ceil(total / math.ceil(total / max(1, most)))


class Kernel:
    """Evaluates `count` networks per run on that run's patterns, in buffers that are made once."""

    def __init__(
        self, network: Network, patterns: Sequence[Patterns], count: int, dtype: DTypeLike, fold: bool = True
    ) -> None:
        self._network = network
        self._total = len(patterns[0].inputs)
        self._folded = fold and network.kind == "linear"  # linear layers multiply out into one
        self._sizes = (network.sizes[0], network.outputs) if self._folded else network.sizes
        self._packs = self._sizes[0] > MOST_UNPACKED_INPUTS and not self._folded
        self._planes = 2 if network.kind == "product" else 1
        activations = [*[network.hidden] * (len(self._sizes) - 2), network.output]
        self._slopes = [activation.slope * network.steepness for activation in activations]

        runs, width = len(patterns), self._chunk_width(np.dtype(dtype).itemsize)
        self._out = aligned((runs, count, network.outputs, width), dtype)
        self._chunks = [self._chunk(patterns, start) for start in range(0, self._total, width)]
        self._first = aligned((runs, count, self._sizes[1], self._sizes[0] + 1), dtype)
        later = list(pairwise(self._sizes[1:]))
        self._weights = [aligned((runs, count, units, fan_in), dtype) for fan_in, units in later]
        self._biases = [aligned((runs, units, count, 1), dtype).swapaxes(1, 2) for _, units in later]
        # slope * (w · (shift + gain * core) - bias) = (slope * gain * w) · core + slope * (shift * Σw - bias)
        self._bias_factors = [
            (slope * np.append(np.full(fan_in, network.hidden.shift), -1)).astype(dtype)[:, None]
            for (fan_in, _), slope in zip(later, self._slopes[1:], strict=True)
        ]
        self._blocks = list(self._plan_blocks())
        self._source: Array | None = None
        self._loading: list[Callable[[], object]] = []

    def _chunk_width(self, itemsize: int) -> int:
        inputs, units = self._sizes[:2]
        fits = min(
            BLOCK_BYTES // (itemsize * units),
            PACKED_CHUNK_PATTERNS if self._packs else SMALL_MATMUL // (units * (inputs + 1)),
        )
        width = _even_share(self._total, min(MOST_CHUNK_PATTERNS, max(LEAST_CHUNK_PATTERNS, fits)))
        lane = CACHE_LINE // itemsize
        padded = math.ceil(width / lane) * lane
        return padded if padded <= width * MOST_PADDING else width

    def _chunk(self, patterns: Sequence[Patterns], start: int) -> Chunk:
        runs, _, outputs, width = self._out.shape
        output, used = self._network.output, min(width, self._total - start)
        inputs = aligned((runs, self._planes, self._sizes[0] + 1, width), self._out.dtype)
        targets = aligned((runs, 1, outputs, width), self._out.dtype)
        for run, part in enumerate(patterns):
            values = np.vstack([part.inputs[start : start + used].T, np.full(used, -1.0)])  # with the bias unit
            if self._planes == 2:
                values = np.stack([np.log(np.maximum(abs(values), LEAST_MAGNITUDE)), np.pi * (values < 0)])
            inputs[run, ..., :used] = self._slopes[0] * values
            targets[run, 0, :, :used] = (part.targets[start : start + used].T - output.shift) / output.gain
        return Chunk(inputs, targets, used)

    def _block_shape(self) -> tuple[int, int]:
        """Runs and networks for one matmul: a few networks of one run, or all networks of a few runs."""
        runs, count, _, width = self._out.shape
        fits = BLOCK_BYTES // (self._planes * sum(self._sizes[1:-1] or [1]) * width * self._out.itemsize)
        small = count if self._packs else SMALL_MATMUL // (self._first[0, 0].size * width)
        if self._folded:  # the block is the output itself, so there is nothing to keep in the cache
            return runs, _even_share(count, small)
        networks = _even_share(count, min(fits, small))
        return _even_share(runs, fits // count) if networks == count else 1, networks

    def _plan_blocks(self) -> Iterator[Block]:
        runs, count, _, width = self._out.shape
        together, networks = self._block_shape()
        size = together * self._planes * networks * width
        scratch = [aligned((size * units,), self._out.dtype) for units in self._sizes[1:-1]]
        for run in range(0, runs, together):
            for network in range(0, count, networks):
                where = (slice(run, run + together), slice(network, network + networks))
                r, n, _, fan_in = self._first[where].shape
                nets = [
                    memory[: r * self._planes * n * units * width].reshape(r, self._planes, n, units, width)
                    for memory, units in zip(scratch, self._sizes[1:-1], strict=True)
                ]
                nets.append(self._out[where][:, None])
                steps = [
                    Step(values, values[:, 0], weights[where], after[:, 0], None if after is nets[-1] else bias[where])
                    for (values, after), weights, bias in zip(pairwise(nets), self._weights, self._biases, strict=True)
                ]
                first = self._first[where].reshape((r, 1, -1, fan_in), copy=False)
                yield Block(where[0], first, nets[0].reshape((r, self._planes, -1, width), copy=False), steps)

    def _products(self, layers: list[Array]) -> list[Array]:
        """For each layer of a linear network, the one matrix that gives its net inputs from the inputs."""
        products = layers[:1]
        for layer in layers[1:]:
            products.append((self._network.steepness * layer[..., :-1]) @ products[-1])
            products[-1][..., -1] += layer[..., -1]
        return products

    def _adapted(self, positions: Array) -> tuple[list[Array], Array]:
        """The layers with each unit's λ and γ multiplied in, and the output units' γ, (R, N, K, 1)."""
        network, layers = self._network, []
        steepness, heights = np.split(positions[:, :, network.weights :, None], 2, axis=2)
        first = 0
        for layer in network.layers(positions):
            _, _, units, fan_in = layer.shape
            layers.append(layer * steepness[:, :, first : first + units])
            if first:
                layers[-1][..., :-1] *= heights[:, :, first - fan_in + 1 : first].swapaxes(2, 3)
            first += units
        return layers, heights[:, :, -network.outputs :]

    def _plan_loading(self, layers: list[Array]) -> list[Callable[[], object]]:
        """The calls that lay these layers out for the blocks."""
        calls: list[Callable[[], object]] = [partial(np.copyto, self._first, layers[0])]
        for layer, slope, weights, factors, bias in zip(
            layers[1:], self._slopes[1:], self._weights, self._bias_factors, self._biases, strict=True
        ):
            factor = np.array(slope * self._network.hidden.gain, weights.dtype)
            calls.append(partial(np.multiply, layer[..., :-1], factor, weights))
            calls.append(partial(np.matmul, layer.swapaxes(1, 2), factors, bias.swapaxes(1, 2)))
        return calls

    def _load(self, positions: Array) -> Array | None:
        """Return the output units' heights, if they adapt."""
        heights = None
        if self._network.kind == "adaptive":
            layers, heights = self._adapted(positions)
            self._loading = self._plan_loading(layers)
        elif self._folded:
            self._loading = self._plan_loading(self._products(self._network.layers(positions))[-1:])
        elif positions is not self._source:  # optimisers mostly hand over one buffer again and again
            self._source = np.ascontiguousarray(positions)
            self._loading = self._plan_loading(self._network.layers(self._source))
        for call in self._loading:
            call()
        return heights

    def _cores(self, positions: Array) -> Iterator[Chunk]:
        """For each chunk in turn, fill `_out` with (output - shift) / gain."""
        activate, out, heights = self._network.hidden.apply, self._out, self._load(positions)
        for chunk in self._chunks:
            for runs, first, first_nets, steps in self._blocks:
                np.matmul(first, chunk.inputs[runs], first_nets)
                for nets, cores, weights, next_nets, bias in steps:
                    activate(nets)
                    np.matmul(weights, cores, next_nets)
                    if bias is not None:
                        next_nets += bias
            if not self._folded:
                out += self._biases[-1]
            self._network.output.apply(out)
            if heights is not None:  # height * (1 + core) - 1, since the shift is the plain sigmoid's
                out *= heights
                out += heights - 1
            yield chunk

    def errors(self, positions: Array, members: int = 1, units: Array | None = None) -> Array:
        """Mean squared errors (R, N / members) of `positions` (R, N, dimensions).

        Each `members` networks in a row answer with their mean. `units` (R, 1, K) weighs the outputs.
        """
        total: Array | None = None
        for _, targets, used in self._cores(positions):
            out = self._out
            if members > 1:
                runs, _, outputs, width = out.shape
                shares = np.full(members, 1 / members, out.dtype)
                out = (shares @ out.reshape(runs, -1, members, outputs * width)).reshape(runs, -1, outputs, width)
            out -= targets
            out = out[..., :used]
            total = np.vecdot(out, out) if total is None else total + np.vecdot(out, out)
        assert total is not None
        return self._mean(total if units is None else total * units)

    def _mean(self, total: Array) -> Array:
        errors: Array = total.sum(axis=2) if total.shape[2] > 1 else total[..., 0]
        errors *= self._network.output.gain**2 / (self._total * total.shape[2])
        return errors

    def outputs(self, positions: Array) -> Array:
        """(R, N, K, all patterns), in scaled units."""
        gain, shift = self._network.output.gain, self._network.output.shift
        return np.concatenate([shift + gain * self._out[..., :used] for *_, used in self._cores(positions)], axis=-1)
