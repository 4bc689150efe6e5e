"""Activation functions."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from swarmsweep.trainer.arrays import Array, Call
from swarmsweep.trainer.parameters import Parameter, Settings, own_values


@dataclass(frozen=True)
class Activation:
    """f(net) = shift + gain * core(slope * net). The kernel folds the constants away and runs `core` alone.

    `core` maps an array of net inputs to outputs; it may do so in place, and return its argument.
    `derivative` gives the core's slope from its *output*; back-propagation needs it.
    `target_range` is where targets are scaled to. Without one, the function serves hidden units only.
    Both functions get the values of `parameters` as keywords.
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

    def bound(self, settings: Settings) -> "Activation":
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


def _product(planes: Array) -> Array:
    """Π x^w = exp(Σ w ln|x|) cos(π Σ w [x < 0]), its real part (Durbin and Rumelhart 1989)."""
    size, phase = planes[:, 0], planes[:, 1]
    np.multiply(np.exp(size, size), np.cos(phase, phase), size)
    return planes


SATURATED_SHARE = 0.9  # of the way from the middle of the range to either asymptote

_SIGMOID = Activation(
    np.tanh,
    tanh_slope,
    (0.1, 0.9),
    slope=0.5,
    gain=0.5,
    shift=0.5,
    saturated=lambda h: abs(2 * h - 1) > SATURATED_SHARE,
)

ACTIVATIONS = {
    "sigmoid": _SIGMOID,
    "tanh": Activation(np.tanh, tanh_slope, (-0.9, 0.9), saturated=lambda h: abs(h) > SATURATED_SHARE),
    "linear": Activation(lambda values: values, lambda _: 1.0, (-0.9, 0.9)),
    "adaptive": replace(_SIGMOID, derivative=None),  # times each unit's own λ and γ
    "relu": Activation(_relu, lambda outputs: outputs > 0, saturated=lambda h: h == 0),
    "product": Activation(_product),
}
