"""The array type and allocator that the trainer shares."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]

CACHE_LINE = 64


def aligned(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Zeros that start on a cache line: vector loads that straddle two lines cost double."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE
    return memory[start : start + size].view(dtype).reshape(shape)
