"""The forward pass of many networks on several runs' patterns, in blocks that stay in the cache.

Shapes: R runs, N networks per run, I inputs, H hidden units, K outputs, P patterns in a chunk.
Every BLAS call sees one run, in a shape that does not depend on R, so a run's bits do not depend on its batch.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import DTypeLike

from swarmsweep.trainer.arrays import CACHE_LINE, Array, aligned
from swarmsweep.trainer.data import Patterns
from swarmsweep.trainer.network import ACTIVATIONS, Network

BLOCK_BYTES = 600_000  # hidden values in flight: inside a core's own cache
SMALL_MATMUL = 1_000_000  # OpenBLAS multiplies without packing up to this many products
MOST_CHUNK_PATTERNS = 1024
LEAST_CHUNK_PATTERNS = 128
MOST_PADDING = 1.08


def _even_share(total: int, most: int) -> int:
    """The size of the fewest near-equal parts of at most `most` that cover `total`."""
    return math.ceil(total / math.ceil(total / max(1, most)))


def _chunk_width(network: Network, patterns: int, itemsize: int) -> int:
    fits = min(BLOCK_BYTES // (itemsize * network.hidden), SMALL_MATMUL // network.hidden_weights)
    width = _even_share(patterns, min(MOST_CHUNK_PATTERNS, max(LEAST_CHUNK_PATTERNS, fits)))
    lane = CACHE_LINE // itemsize
    padded = math.ceil(width / lane) * lane
    return padded if padded <= width * MOST_PADDING else width


class Kernel:
    """Evaluates `count` networks per run on that run's patterns, allocating nothing of any size per call."""

    def __init__(self, network: Network, patterns: Sequence[Patterns], count: int, dtype: DTypeLike) -> None:
        self._network = network
        self._activation = ACTIVATIONS[network.activation]
        self._total = len(patterns[0].inputs)
        runs, hidden, outputs = len(patterns), network.hidden, network.outputs
        width = _chunk_width(network, self._total, np.dtype(dtype).itemsize)
        slope = self._activation.slope * network.steepness
        gain, shift = self._activation.gain, self._activation.shift

        self._chunks = []
        for start in range(0, self._total, width):
            used = min(width, self._total - start)
            inputs = aligned((runs, network.inputs + 1, width), dtype)
            targets = aligned((runs, 1, outputs, width), dtype)
            inputs[:, -1] = -slope  # the bias unit
            for run, part in enumerate(patterns):
                inputs[run, :-1, :used] = slope * part.inputs[start : start + used].T
                targets[run, 0, :, :used] = (part.targets[start : start + used].T - shift) / gain
            self._chunks.append((inputs, targets, used))

        # slope * (w · (shift + gain * core) - bias) = (slope * gain * w) · core + slope * (shift * Σw - bias)
        self._weight_factor = slope * gain
        self._bias_factors = np.append(np.full(hidden, slope * shift), -slope).astype(dtype)[:, None]
        self._first = aligned((runs, count, network.hidden_weights), dtype)
        self._second = aligned((runs, count, outputs, hidden), dtype)
        self._bias = aligned((runs, outputs, count, 1), dtype)
        self._out = aligned((runs, count, outputs, width), dtype)
        self._blocks = list(self._plan_blocks())

    def _plan_blocks(self) -> Iterator[tuple[slice, Array, Array, Array, Array, Array]]:
        """Views for one matmul each: a few networks of one run, or all networks of a few runs."""
        runs, count, _, width = self._out.shape
        hidden, fan_in = self._network.hidden, self._network.inputs + 1
        fits = BLOCK_BYTES // (hidden * width * self._out.itemsize)
        networks = _even_share(count, min(fits, SMALL_MATMUL // (hidden * fan_in * width)))
        together = _even_share(runs, fits // count) if networks == count else 1
        scratch = aligned((together * networks * hidden * width,), self._out.dtype)
        for run in range(0, runs, together):
            for network in range(0, count, networks):
                where = (slice(run, run + together), slice(network, network + networks))
                r, n, _ = self._first[where].shape
                values = scratch[: r * n * hidden * width]
                yield (
                    where[0],
                    self._first[where].reshape((r, n * hidden, fan_in), copy=False),
                    values.reshape(r, n * hidden, width),
                    values.reshape(r, n, hidden, width),
                    self._second[where],
                    self._out[where],
                )

    def _fold(self, positions: Array) -> Array | None:
        """Lay the layers out for the blocks. Return the output units' heights (R, N, K, 1), if they adapt."""
        network, heights = self._network, None
        hidden_layer = positions[:, :, : network.hidden_weights]
        output_layer = positions[:, :, network.hidden_weights : network.weights].reshape(
            *self._out.shape[:3], -1
        )
        if network.adaptive_units:
            steepness, heights = np.split(positions[:, :, network.weights :, None], 2, axis=2)
            by_unit = (*self._first.shape[:2], network.hidden, -1)
            np.multiply(
                hidden_layer.reshape(by_unit), steepness[:, :, : network.hidden], self._first.reshape(by_unit)
            )
            output_layer = output_layer * steepness[:, :, network.hidden :]
            output_layer[..., :-1] *= heights[:, :, None, : network.hidden, 0]
            heights = heights[:, :, network.hidden :]
        else:
            np.copyto(self._first, hidden_layer)
        np.multiply(output_layer[..., :-1], self._weight_factor, out=self._second)
        np.matmul(output_layer.swapaxes(1, 2), self._bias_factors, out=self._bias)
        return heights

    def _residuals(self, positions: Array) -> Iterator[Array]:
        """(output - target) / gain for each chunk in turn, as (R, N, K, P)."""
        core, out, heights = self._activation.core, self._out, self._fold(positions)
        for inputs, targets, used in self._chunks:
            for runs, first, stacked, hidden, second, net in self._blocks:
                np.matmul(first, inputs[runs], stacked)
                if core:
                    core(stacked, stacked)
                np.matmul(second, hidden, net)
            out += self._bias.swapaxes(1, 2)
            if core:
                core(out, out)
            if heights is not None:  # height * (1 + core) - 1: the targets hold the plain sigmoid's shift
                out *= heights
                out += heights - 1
            out -= targets
            yield out[..., :used]

    def errors(self, weights: Array) -> Array:
        """Mean squared errors (R, N) of `weights` (R, N, dimensions), in scaled units."""
        total: Array = np.zeros(self._out.shape[:3], self._out.dtype)
        for residuals in self._residuals(weights):
            total += np.vecdot(residuals, residuals)
        errors: Array = total.sum(axis=2) if self._network.outputs > 1 else total[..., 0]
        errors *= self._activation.gain**2 / (self._total * self._network.outputs)
        return errors

    def residuals(self, weights: Array) -> Array:
        """Output minus target, as (R, N, K, all patterns), in scaled units."""
        return np.concatenate([part * self._activation.gain for part in self._residuals(weights)], axis=-1)
