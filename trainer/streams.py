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

    def __init__(self, generators: Sequence[np.random.Generator], shape: tuple[int, ...], dtype: DTypeLike):
        self._generators = generators
        self._out = aligned((len(generators), *shape), dtype)
        size = math.prod(shape)
        draws = max(1, BLOCK_VALUES // size)
        draws += draws * size % 2  # a raw word makes two values
        self._from_words = self._out.dtype == np.float32 and isinstance(
            generators[0].bit_generator, np.random.SFC64
        )
        self._unit = self._out.dtype.type(2.0**-FLOAT32_BITS if self._from_words else 1)
        self._block = aligned((len(generators), draws, *shape), np.int32 if self._from_words else dtype)
        self._used = draws

    def draw(self, high: Array | float = 1.0) -> Array:
        """Values in [0, high), of shape (runs, *shape). The next draw overwrites them."""
        if self._used == self._block.shape[1]:
            self._refill()
        np.copyto(self._out, self._block[:, self._used], casting="unsafe")
        self._out *= high * self._unit
        self._used += 1
        return self._out

    def _refill(self) -> None:
        for source, row in zip(self._generators, self._block.reshape(len(self._block), -1), strict=True):
            if self._from_words:
                halves = source.bit_generator.random_raw(row.size // 2).view(np.uint32)
                np.right_shift(halves, 32 - FLOAT32_BITS, out=row.view(np.uint32))
            else:
                source.random(dtype=row.dtype, out=row)
        self._used = 0

    def save(self, run: int) -> dict[str, Array]:
        state = json.dumps(self._generators[run].bit_generator.state, default=np.ndarray.tolist)
        return {"generator": np.array(state), "unused": self._block[run, self._used :]}

    def restore(self, run: int, saved: Mapping[str, Array]) -> None:
        self._generators[run].bit_generator.state = json.loads(saved["generator"].item())
        self._used = self._block.shape[1] - len(saved["unused"])
        self._block[run, self._used :] = saved["unused"]
