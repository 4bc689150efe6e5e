"""The array types and helpers."""

import math
from collections.abc import Callable, Sized
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
Call = Callable[[], object]  # a numpy call with its arrays bound

CACHE_LINE = 64


def aligned(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Zeros that start on a cache line: vector loads that straddle two lines cost double."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE
    return memory[start : start + size].view(dtype).reshape(shape)


def as_rows(values: Array) -> Array:
    """A view with each row as one opaque item, which a mask copies whole."""
    return values.view(f"V{values.shape[-1] * values.itemsize}")[..., 0]


def collapsed(values: Array) -> Array:
    """As a single number if all are equal: numpy applies one twice as fast as it broadcasts an array."""
    first: Array = values.flat[0]
    return first if (values == first).all() else values


def rows_of(run: int, runs: int, rows: Sized) -> slice:
    """One run's rows, where each has as many as it has members or parts."""
    each = len(rows) // runs
    return slice(run * each, (run + 1) * each)


def read_only(values: Array) -> Array:
    return np.broadcast_to(values, values.shape)
