"""The forward pass of many networks on several runs' samples, planned once as a list of numpy calls.

Shapes: R runs, N networks per run, I inputs, K outputs, P samples in a chunk.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from swarmsweep.core.arrays import Array, Call, aligned
from swarmsweep.trainer.problems.network.activations import ACTIVATIONS, Activation
from swarmsweep.trainer.problems.network.architecture import Network
from swarmsweep.trainer.problems.network.data import Samples
from swarmsweep.trainer.problems.network.layers import Layers
from swarmsweep.trainer.problems.network.losses import SQUARED_ERROR, KernelLoss
from swarmsweep.trainer.problems.network.tiling import Tiling, tile


class Block(NamedTuple):
    """A few networks of one run, or all networks of a few runs."""

    runs: slice
    stacks: list[tuple[Array, Array]]  # first-layer weights, and where their net inputs go
    cores: list[Array]  # each hidden layer's values, (r, n, units, P)
    onward: list[Call]  # from the first layer's net inputs to the output layer's, without its bias


class Chunk(NamedTuple):
    inputs: Array  # (R, planes, panels, I + 1, panel), times the first layer's slope
    targets: Array  # (R, 1 or answers, K, P), in the units that the loss takes
    used: int  # the rest of P is padding
    calls: list[Call]  # they fill the kernel's output


class Kernel:
    """Evaluates `count` networks per run on that run's samples, in buffers that are made once.

    In `errors`, each `members` networks in a row answer with their mean.
    """

    folds = True

    def __init__(
        self,
        network: Network,
        samples: Sequence[Samples],
        count: int,
        dtype: DTypeLike,
        members: int = 1,
        loss: KernelLoss = SQUARED_ERROR,
    ) -> None:
        runs, outputs = len(samples), network.outputs
        network = replace(network, output=ACTIVATIONS["linear"]) if loss.output else network
        self._network, self._loss, self._total = network, loss, len(samples[0].inputs)
        self._layers = Layers(network, runs, count, dtype, self.folds)
        self._planes = 2 if network.hidden.expand_inputs else 1
        tiling = self._tile(runs, count)
        self._panel = tiling.panel

        self._out = aligned((runs, count, outputs, tiling.samples), dtype)
        self._answers, self._fuse = self._out, None
        if members > 1:
            self._answers = aligned((runs, count // members, outputs, tiling.samples), dtype)
            each = self._out.reshape(runs, -1, members, outputs * tiling.samples)
            shares = np.full(members, 1 / members, dtype)
            self._fuse = partial(np.matmul, shares, each, self._answers.reshape(runs, count // members, -1))
        self._to_mean = np.array(network.output.gain ** (loss.power or 0) / loss.terms(self._total, outputs), dtype)

        size = tiling.runs * self._planes * tiling.networks * tiling.samples
        scratch = [aligned((size * units,), dtype) for units in self._layers.sizes[1:-1]]
        self._activations: dict[tuple[int, ...], list[Call]] = {}
        self._blocks = [
            self._block(slice(run, run + tiling.runs), slice(first, first + tiling.networks), tiling.stacked, scratch)
            for run, first in product(range(0, runs, tiling.runs), range(0, count, tiling.networks))
        ]
        self._chunks = [self._chunk(samples, start) for start in range(0, self._total, tiling.samples)]

    def _tile(self, runs: int, count: int) -> Tiling:
        return tile(self._layers.sizes, self._planes, runs, count, self._total, self._layers.first.itemsize)

    def _in_panels(self, values: Array) -> Array:
        """(..., rows, P) seen as (..., panels, rows, panel)."""
        return values.reshape((*values.shape[:-1], -1, self._panel), copy=False).swapaxes(-2, -3)

    def _activate(self, activation: Activation, values: Array) -> list[Call]:
        """Planned once for each buffer, which most blocks and all chunks share."""
        if (key := (values.ctypes.data, *values.shape)) not in self._activations:
            self._activations[key] = activation.applied_to(values)
        return self._activations[key]

    def _block(self, runs: slice, networks: slice, stacked: int, scratch: list[Array]) -> Block:
        layers, planes, out = self._layers, self._planes, self._out[runs, networks]
        r, n, _, width = out.shape
        nets = [
            memory[: r * planes * n * units * width].reshape(r, planes, n, units, width)
            for memory, units in zip(scratch, layers.sizes[1:-1], strict=True)
        ]
        nets.append(out[:, None])
        first = layers.first[runs, networks]
        stacks = [
            (
                first[:, at : at + stacked].reshape((r, 1, 1, -1, layers.sizes[0] + 1), copy=False),
                self._in_panels(nets[0][:, :, at : at + stacked].reshape((r, planes, -1, width), copy=False)),
            )
            for at in range(0, n, stacked)
        ]
        cores, onward = [values[:, 0] for values in nets], []
        for index, (weights, biases) in enumerate(zip(layers.weights, layers.biases, strict=True)):
            after = cores[index + 1]
            onward += self._activate(self._network.hidden, nets[index])
            onward.append(partial(np.matmul, weights[runs, networks], cores[index], after))
            if after is not cores[-1]:  # the output layer's bias is added for all blocks at once
                onward.append(partial(np.add, after, biases[runs, networks], after))
        return Block(runs, stacks, cores[:-1], onward)

    def _chunk(self, samples: Sequence[Samples], start: int) -> Chunk:
        runs, answers, outputs, width = self._answers.shape
        output, layers, used = self._network.output, self._layers, min(width, self._total - start)
        padded = np.zeros((self._planes, layers.sizes[0] + 1, width), self._out.dtype)  # one run's inputs
        panels = self._in_panels(padded)
        inputs = aligned((runs, *panels.shape), self._out.dtype)
        # Broadcasting short rows costs more than subtracting them, so a lone chunk repeats its targets.
        targets = aligned((runs, answers if used == self._total else 1, outputs, width), self._out.dtype)
        for run, part in enumerate(samples):
            values = np.vstack([part.inputs[start : start + used].T, np.full(used, -1.0)])  # with the bias unit
            if expand := self._network.hidden.expand_inputs:
                values = expand(values)
            padded[..., :used] = layers.slopes[0] * values
            inputs[run] = panels
            wanted = part.targets[start : start + used].T
            targets[run, ..., :used] = (
                (wanted - output.shift) / output.gain if self._loss.power else self._loss.prepared(wanted)
            )

        calls: list[Call] = []
        for block in self._blocks:
            calls += [partial(np.matmul, weights, inputs[block.runs], nets) for weights, nets in block.stacks]
            calls += block.onward
        if not layers.folded:
            calls.append(partial(np.add, self._out, layers.biases[-1], self._out))
        return Chunk(inputs, targets, used, calls + self._activate(output, self._out))

    def _cores(self, positions: Array) -> Iterator[Chunk]:
        """For each chunk in turn, fill `_out` with (output - shift) / gain."""
        self._layers.load(positions)
        heights, output = self._layers.heights, self._network.output
        for chunk in self._chunks:
            for call in chunk.calls:
                call()
            if heights is not None:  # height * (shift + gain * core), as a core again
                self._out *= heights
                if output.shift:
                    self._out += (heights - 1) * (output.shift / output.gain)
            yield chunk

    def errors(self, positions: Array, units: Array | None = None) -> Array:
        """Mean losses (R, N / members) of `positions` (R, N, dimensions). `units` (R, 1, K) weighs outputs."""
        total: Array | None = None
        for _, targets, used, _ in self._cores(positions):
            if self._fuse:
                self._fuse()
            part = self._loss.total(self._for_loss(self._answers), targets, used)
            total = part if total is None else total + part
        assert total is not None
        return self._mean(total if units is None else total * units)

    def _for_loss(self, cores: Array) -> Array:
        if not self._loss.power and ((output := self._network.output).gain, output.shift) != (1, 0):
            cores *= output.gain
            cores += output.shift
        return cores

    def _mean(self, total: Array) -> Array:
        errors: Array = total.sum(axis=2) if total.shape[2] > 1 else total[..., 0]
        errors *= self._to_mean
        return errors

    def outputs(self, positions: Array) -> Array:
        """(R, N, K, all samples), in scaled units."""
        gain, shift = self._network.output.gain, self._network.output.shift
        return np.concatenate([shift + gain * self._out[..., : chunk.used] for chunk in self._cores(positions)], -1)
