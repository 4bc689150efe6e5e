"""Activation functions."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from swarmsweep.core.arrays import Array, Call
from swarmsweep.core.parameters import Parameter, own_values
from swarmsweep.core.settings import Settings


@dataclass(frozen=True)
class Activation:
    """An activation function.

    Args:
        core: Maps an array of net inputs to outputs. It may do so in place, and return its argument.
        derivative: Gives the core's slope from its *output*. Back-propagation needs it.
        target_range: Where targets are scaled to. Without one, the function serves hidden units only.
        parameters: Their values are passed to both functions as keywords.
        slope, gain, shift: f(net) = shift + gain * core(slope * net). The kernel folds these into the weights.

    >>> Activation(lambda net: np.where(net > 0, net, 0.1 * net)).core(np.array([-2.0, 3.0])).tolist()
    [-0.2, 3.0]
    """

    core: Callable[..., Array]
    derivative: Callable[..., Array | float] | None = None
    target_range: tuple[float, float] | None = None
    parameters: tuple[Parameter, ...] = ()
    slope: float = 1.0
    gain: float = 1.0
    shift: float = 0.0
    saturated: Callable[[Array], Array] | None = None  # which outputs lie where the function is flat
    plan: Callable[[Array], list[Call]] | None = None  # binds a faster way than `core` to one array
    linear: bool = False  # so that layers multiply out into one
    adaptive: bool = False  # each unit has its own steepness λ and height γ among the dimensions
    expand_inputs: Callable[[Array], Array] | None = None  # into two planes, for a net input each; one layer only

    def bound(self, settings: Settings) -> Activation:
        if not (values := own_values(self, settings)):
            return self
        derivative = self.derivative and partial(self.derivative, **values)
        return replace(self, core=partial(self.core, **values), derivative=derivative)

    def applied_to(self, values: Array) -> list[Call]:
        """The calls that replace `values` by the core's outputs."""
        if self.plan:
            return self.plan(values)
        if isinstance(self.core, np.ufunc) and f"{values.dtype.char}->{values.dtype.char}" in self.core.types:
            return [partial(self.core, values, values)]
        return [partial(self._apply, values)]

    def _apply(self, values: Array) -> None:
        if (outputs := self.core(values)) is not values:
            values[...] = outputs


def tanh_slope(outputs: Array) -> Array:
    slopes: Array = np.square(outputs)
    return np.subtract(1, slopes, out=slopes)


def _relu(values: Array) -> Array:
    return values.clip(0, np.inf, out=values)  # three times as fast as maximum


def _logs_and_phases(inputs: Array) -> Array:
    return np.stack([np.log(np.maximum(abs(inputs), MIN_MAGNITUDE)), np.pi * (inputs < 0)])


def _product(planes: Array) -> Array:
    """Π x^w = exp(Σ w ln|x|) cos(π Σ w [x < 0]), its real part (Durbin and Rumelhart 1989)."""
    size, phase = planes[:, 0], planes[:, 1]
    np.multiply(np.exp(size, size), np.cos(phase, phase), size)
    return planes


def over_outputs(values: Array) -> Array:
    """Sums (..., 1, samples), twice as fast as `sum`."""
    return np.ones((1, values.shape[-2]), values.dtype) @ values


def _softmax(nets: Array) -> Array:
    """Over the outputs. A lone output stands against a net input of 0."""
    if nets.shape[-2] == 1:
        return np.divide(1, np.add(np.exp(np.negative(nets, nets), nets), 1, nets), nets)
    nets -= nets.max(axis=-2, keepdims=True)
    return np.divide(np.exp(nets, nets), over_outputs(nets), nets)


MIN_MAGNITUDE = 1e-6  # a product unit takes an input of 0 for this
SATURATED_SHARE = 0.9  # of the way from the middle of the range to either asymptote

_SIGMOID = replace(
    Activation(np.tanh, tanh_slope, (0.1, 0.9), slope=0.5, gain=0.5, shift=0.5),
    saturated=lambda h: abs(2 * h - 1) > SATURATED_SHARE,
)

SOFTMAX = Activation(_softmax, target_range=(0.0, 1.0))

ACTIVATIONS = {
    "sigmoid": _SIGMOID,
    "tanh": Activation(np.tanh, tanh_slope, (-0.9, 0.9), saturated=lambda h: abs(h) > SATURATED_SHARE),
    "linear": Activation(lambda values: values, lambda _: 1.0, (-0.9, 0.9), linear=True),
    "adaptive": replace(_SIGMOID, derivative=None, adaptive=True),
    "relu": Activation(_relu, lambda outputs: outputs > 0, saturated=lambda h: h == 0),
    "product": Activation(_product, expand_inputs=_logs_and_phases),
}
