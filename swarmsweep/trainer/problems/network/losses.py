"""What training minimises: a loss over the samples, and any penalty on the weights."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from swarmsweep.core.arrays import Array
from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.core.parameters import Parameter, own_values
from swarmsweep.core.settings import Settings
from swarmsweep.trainer.problems.network.activations import SOFTMAX, Activation, over_outputs

MAX_GAP = 60  # between two classes' net inputs, so that exp neither overflows nor slows down near underflow


class KernelLoss(ABC):
    """Arrays are (runs, networks, outputs, samples), and only the first `used` samples count.

    Both methods may overwrite `outputs`. They return sums over samples, whose last axis the kernel adds up.
    """

    output: Activation | None = None  # the output units that it needs. It then sees their net inputs.
    # If it is |output - target| to this power, the kernel saves a pass by leaving both in the output core's units.
    power: int | None = None
    differentiable = True

    def terms(self, samples: int, outputs: int) -> int:
        """In the mean that the objective is."""
        return samples * outputs

    def bound(self, settings: Settings) -> Self:
        return self

    def prepared(self, targets: Array) -> Array:
        """(outputs, samples), in the form that the two methods take."""
        return targets

    @abstractmethod
    def total(self, outputs: Array, targets: Array, used: int) -> Array: ...

    @abstractmethod
    def total_and_slopes(self, outputs: Array, targets: Array, used: int) -> Array:
        """As `total`, and replace `outputs` by the loss's derivatives, divided by any `power`."""


class SquaredError(KernelLoss):
    power = 2

    def total(self, outputs: Array, targets: Array, used: int) -> Array:
        outputs -= targets
        residuals = outputs[..., :used]
        return np.vecdot(residuals, residuals)

    def total_and_slopes(self, outputs: Array, targets: Array, used: int) -> Array:
        outputs -= targets
        outputs[..., used:] = 0
        return np.vecdot(outputs, outputs)


class CrossEntropy(KernelLoss):
    """log(sum(exp(net - the true class's net))). A lone output stands against a net input of 0."""

    output = SOFTMAX

    def terms(self, samples: int, outputs: int) -> int:
        return samples

    def prepared(self, targets: Array) -> Array:
        return 1 - 2 * targets if len(targets) == 1 else targets  # the sign that makes a lone net input a gap

    def _sums(self, nets: Array, targets: Array) -> Array:
        """Replace `nets` by the exponentials of their gaps, and sum these over the classes."""
        if lone := nets.shape[2] == 1:
            nets *= targets
        else:
            nets -= over_outputs(nets * targets)
        np.exp(nets.clip(-MAX_GAP, MAX_GAP, out=nets), nets)
        return nets + 1 if lone else over_outputs(nets)

    def total(self, outputs: Array, targets: Array, used: int) -> Array:
        sums = self._sums(outputs, targets)
        return np.vecdot(np.log(sums, sums)[..., :used], np.ones(used, sums.dtype))

    def total_and_slopes(self, outputs: Array, targets: Array, used: int) -> Array:
        outputs /= (sums := self._sums(outputs, targets))
        (np.multiply if outputs.shape[2] == 1 else np.subtract)(outputs, targets, outputs)
        return np.vecdot(np.log(sums, sums)[..., :used], np.ones(used, sums.dtype))


@dataclass(frozen=True)
class _Function:
    value: Callable[..., Array]
    derivative: Callable[..., Array] | None = None
    parameters: tuple[Parameter, ...] = ()

    def bound(self, settings: Settings) -> Self:
        values = own_values(self, settings)
        derivative = self.derivative and partial(self.derivative, **values)
        return replace(self, value=partial(self.value, **values), derivative=derivative)

    def _checked(self, values: Array, shape: tuple[int, ...]) -> Array:
        if np.shape(values) != shape:
            raise SwarmsweepError(f"A {type(self).__name__} gave the shape {np.shape(values)}, and must give {shape}.")
        return values


class Loss(_Function, KernelLoss):
    """A loss of your own. Training minimises its mean over samples and outputs.

    Args:
        value: A function of outputs and targets, in scaled units. It returns the loss of each output.
        derivative: The same for the loss's slope in the output. Back-propagation needs it.
        parameters: Their values are passed to both functions as keywords.

    >>> absolute = Loss(lambda outputs, targets: abs(outputs - targets), lambda o, t: np.sign(o - t))
    >>> absolute.value(np.array([0.25, 1.0]), 0.5).tolist()
    [0.25, 0.5]
    """

    @property
    def differentiable(self) -> bool:  # type: ignore[override]
        return bool(self.derivative)

    def total(self, outputs: Array, targets: Array, used: int) -> Array:
        outputs = outputs[..., :used]
        return self._checked(self.value(outputs, _shaped(targets, outputs)), outputs.shape).sum(-1, outputs.dtype)

    def total_and_slopes(self, outputs: Array, targets: Array, used: int) -> Array:
        assert self.derivative
        total, outputs = self.total(outputs.copy(), targets, used), outputs[..., :used]
        outputs[:] = self._checked(self.derivative(outputs, _shaped(targets, outputs)), outputs.shape)
        return total


def _shaped(targets: Array, outputs: Array) -> Array:
    """Read-only, since every evaluation uses them."""
    return np.broadcast_to(targets[..., : outputs.shape[-1]], outputs.shape)


class Penalty(_Function):
    """A term that is added to the loss.

    Args:
        value: A function of weights (runs, networks, weights), biases included. It returns (runs, networks).
        derivative: Its gradient, in the weights' shape. Back-propagation needs it.
        parameters: Their values are passed to both functions as keywords.

    >>> lasso = Penalty(lambda weights: 0.5 * abs(weights).sum(axis=-1), lambda weights: 0.5 * np.sign(weights))
    >>> lasso.value(np.array([[[1.0, -2.0]]])).tolist()
    [[1.5]]
    """

    def add(self, weights: Array, errors: Array, gradients: Array | None) -> None:
        errors += self._checked(self.value(weights), errors.shape)
        if gradients is not None and self.derivative:
            gradients += self._checked(self.derivative(weights), gradients.shape)


SQUARED_ERROR, CROSS_ENTROPY = SquaredError(), CrossEntropy()
LOSSES: dict[str, KernelLoss] = {"squared_error": SQUARED_ERROR, "cross_entropy": CROSS_ENTROPY}
