"""Each run's own random numbers, derived from its seed alone."""

import json
import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import DTypeLike

from swarmsweep.trainer.arrays import Array, aligned

BIT_GENERATORS = {"sfc64": np.random.SFC64, "mt19937": np.random.MT19937}
BLOCK_VALUES = 16_384
FLOAT32_BITS = 24


def generator(seed: int, purpose: str, kind: str = "sfc64") -> np.random.Generator:
    """One stream per purpose, so that no setting of the optimiser can move the split or the start."""
    sequence = np.random.SeedSequence(seed, spawn_key=tuple(purpose.encode()))
    return np.random.Generator(BIT_GENERATORS[kind](sequence))


class Uniforms:
    """Repeated draws of one shape for several runs: the values of `Generator.random`, made in blocks."""

    def __init__(self, generators: Sequence[np.random.Generator], shape: tuple[int, ...], dtype: DTypeLike) -> None:
        self._generators = generators
        self._out = aligned((len(generators), *shape), dtype)
        size = math.prod(shape)
        draws = max(1, BLOCK_VALUES // size)
        draws += draws * size % 2  # a raw word makes two values
        self._from_words = self._out.dtype == np.float32 and isinstance(generators[0].bit_generator, np.random.SFC64)
        self._unit = self._out.dtype.type(2.0**-FLOAT32_BITS if self._from_words else 1)
        self._block = aligned((len(generators), draws, *shape), dtype)
        self._used = draws

    def draw(self, high: Array | float = 1.0) -> Array:
        """Values in [0, high), of shape (runs, *shape). The next draw overwrites them."""
        if self._used == self._block.shape[1]:
            self._refill()
        np.multiply(self._block[:, self._used], high * self._unit, self._out)
        self._used += 1
        return self._out

    def _refill(self) -> None:
        for source, row in zip(self._generators, self._block.reshape(len(self._block), -1), strict=True):
            if self._from_words:
                halves = source.bit_generator.random_raw(row.size // 2).view(np.uint32)
                halves >>= 32 - FLOAT32_BITS
                row[:] = halves.view(np.int32)  # signed integers convert twice as fast
            else:
                source.random(dtype=row.dtype, out=row)
        self._used = 0

    def last(self, *index: Array | slice) -> Array:
        """Part of the latest draw, in [0, 1)."""
        values: Array = self._block[:, self._used - 1][index] * self._unit
        return values

    def save(self, rows: slice) -> dict[str, Array]:
        states = [source.bit_generator.state for source in self._generators[rows]]
        text = json.dumps(states, default=np.ndarray.tolist).encode()
        return {"generators": np.frombuffer(text, np.uint8), "unused": self._block[rows, self._used :].copy()}

    def restore(self, rows: slice, saved: Mapping[str, Array]) -> None:
        for source, state in zip(self._generators[rows], json.loads(saved["generators"].tobytes()), strict=True):
            source.bit_generator.state = state
        self._used = self._block.shape[1] - saved["unused"].shape[1]
        self._block[rows, self._used :] = saved["unused"]

    def __len__(self) -> int:
        return len(self._generators)
