"""The classic test functions, with the bounds of Yao, Liu and Lin (1999) where these have them.

Each takes (..., dimensions), has the minimum 0, and is written so that small values do not cancel.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from swarmsweep.core.arrays import Array

SCHWEFEL_DEPTH = 418.9828872724338
_SERIES = [(-1) ** k * math.pi ** (2 * k + 1) / math.factorial(2 * k + 1) for k in range(10, -1, -1)]


class Classic(NamedTuple):
    function: Callable[[Array], Array]
    low: float
    high: float
    optima: Sequence[Sequence[float]] = ()  # of a niching function, whose dimensions are fixed


def _squares(x: Array) -> Array:
    return np.vecdot(x, x)


def _sine(x: Array) -> Array:
    """sin(πx), up to its sign. This series takes a fifth of the time of numpy's float64 sine, and is as exact."""
    near = x - np.rint(x)
    squares = np.square(near)
    total = squares * _SERIES[0]
    for coefficient in _SERIES[1:-1]:
        total += coefficient
        total *= squares
    total += _SERIES[-1]
    total *= near
    return total


def _places(x: Array) -> Array:
    return np.arange(1, x.shape[-1] + 1, dtype=x.dtype)


def _ackley(x: Array) -> Array:
    n = x.shape[-1]
    return -20 * np.expm1(-0.2 * np.sqrt(_squares(x) / n)) - np.e * np.expm1(-2 * _squares(_sine(x)) / n)


def _griewank(x: Array) -> Array:
    cosines = 1 - 2 * np.square(_sine(x / (2 * np.pi * np.sqrt(_places(x)))))
    return _squares(x) / 4000 + (1 - cosines.prod(axis=-1))


def _levy(x: Array) -> Array:
    v = (x - 1) / 4  # Levy's w - 1
    inner = np.vecdot(np.square(v[..., :-1]), 1 + 10 * np.square(_sine(v[..., :-1] + 1 / np.pi)))
    return (
        np.square(np.sin(np.pi * v[..., 0]))
        + inner
        + np.square(v[..., -1]) * (1 + np.square(np.sin(2 * np.pi * v[..., -1])))
    )


def _salomon(x: Array) -> Array:
    radius = np.sqrt(_squares(x))
    return 2 * np.square(np.sin(np.pi * radius)) + 0.1 * radius


def _zakharov(x: Array) -> Array:
    weighted = np.square(np.vecdot(x, _places(x) / 2))
    return _squares(x) + weighted + np.square(weighted)


CLASSIC = {
    "sphere": Classic(_squares, -100, 100),
    "ellipsoid": Classic(lambda x: _squares(x * np.logspace(0, 3, x.shape[-1])), -100, 100),
    "schwefel_1_2": Classic(lambda x: _squares(x.cumsum(axis=-1)), -100, 100),
    "schwefel_2_21": Classic(lambda x: abs(x).max(axis=-1), -100, 100),
    "schwefel_2_22": Classic(lambda x: abs(x).sum(axis=-1) + abs(x).prod(axis=-1), -10, 10),
    "rosenbrock": Classic(
        lambda x: 100 * _squares(x[..., 1:] - np.square(x[..., :-1])) + _squares(x[..., :-1] - 1), -30, 30
    ),
    "zakharov": Classic(_zakharov, -5, 10),
    "rastrigin": Classic(lambda x: _squares(x) + 20 * _squares(_sine(x)), -5.12, 5.12),
    "ackley": Classic(_ackley, -32, 32),
    "griewank": Classic(_griewank, -600, 600),
    "schwefel": Classic(lambda x: (SCHWEFEL_DEPTH - x * np.sin(np.sqrt(abs(x)))).sum(axis=-1), -500, 500),
    "levy": Classic(_levy, -10, 10),
    "salomon": Classic(_salomon, -100, 100),
    "equal_maxima": Classic(
        lambda x: 1 - np.sin(5 * np.pi * x[..., 0]) ** 6, 0, 1, [[0.1], [0.3], [0.5], [0.7], [0.9]]
    ),
    "himmelblau": Classic(
        lambda x: np.square(np.square(x[..., 0]) + x[..., 1] - 11) + np.square(x[..., 0] + np.square(x[..., 1]) - 7),
        -5,
        5,
        [[3, 2], [-2.805118, 3.131312], [-3.779310, -3.283186], [3.584428, -1.848126]],
    ),
}
