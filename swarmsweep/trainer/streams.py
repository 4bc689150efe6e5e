"""Each run's own random numbers, derived from its seed alone."""

import json
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from swarmsweep.core.arrays import Array, aligned

BIT_GENERATORS = {"sfc64": np.random.SFC64, "mt19937": np.random.MT19937}
BLOCK_VALUES = 16_384
PIECE_VALUES = 32_768  # made at once, so that their raw words stay in the cache
FLOAT32_BITS = 24
SHORT_BITS = 31


def generator(seed: int, purpose: str, kind: str = "sfc64") -> np.random.Generator:
    """One stream per purpose, so that no setting of the optimiser can move the split or the start."""
    sequence = np.random.SeedSequence(seed, spawn_key=tuple(purpose.encode()))
    return np.random.Generator(BIT_GENERATORS[kind](sequence))


class Uniforms:
    """Repeated draws of one shape for several runs: the values of `Generator.random`, made in blocks.

    Runs that are given the very same generator share its values, which are then made only once.
    """

    def __init__(
        self, generators: Sequence[np.random.Generator], shape: tuple[int, ...], dtype: DTypeLike, short: bool = False
    ) -> None:
        """With `short`, a float64 has 31 random bits, and takes half the time."""
        self._generators = list(dict.fromkeys(generators))
        places = {source: place for place, source in enumerate(self._generators)}
        self._sources = np.array([places[source] for source in generators])
        self._out = aligned((len(generators), *shape), dtype)
        size = math.prod(shape)
        draws = max(1, BLOCK_VALUES // size)
        draws += draws * size % 2  # a raw word makes two values
        single = self._out.dtype == np.float32
        self._from_words = (single or short) and isinstance(generators[0].bit_generator, np.random.SFC64)
        bits = FLOAT32_BITS if single else SHORT_BITS
        self._spare_bits = np.array(32 - bits, np.uint32)
        self.unit = self._out.dtype.type(2.0**-bits if self._from_words else 1)
        self._block = aligned((len(self._generators), draws, *shape), dtype)
        self._pieces = [
            (source, row[start : start + PIECE_VALUES])
            for source, row in zip(self._generators, self._block.reshape(len(self._block), -1), strict=True)
            for start in range(0, row.size, PIECE_VALUES)
        ]
        self._used = draws

    def draw(self, high: Array | float = 1.0) -> Array:
        """Values in [0, high), of shape (runs, *shape). The next draw overwrites them."""
        np.multiply(self.draw_counts(), high * self.unit, self._out)
        return self._out

    def draw_counts(self) -> Array:
        """A draw in [0, 1) as multiples of `unit`, only to be read. One row stands for all if they are alike."""
        if self._used == self._block.shape[1]:
            self._refill()
        counts = self._block[:, self._used]
        self._used += 1
        return counts[self._sources] if 1 < len(counts) < len(self._out) else counts

    def _refill(self) -> None:
        for source, piece in self._pieces:
            if self._from_words:
                halves = source.bit_generator.random_raw(piece.size // 2).view(np.uint32)
                halves >>= self._spare_bits
                piece[:] = halves.view(np.int32)  # signed integers convert twice as fast
            else:
                source.random(dtype=piece.dtype, out=piece)
        self._used = 0

    def last(self, rows: Array, *index: Array | slice) -> Array:
        """Part of the latest draw, in [0, 1)."""
        return self._block[:, self._used - 1][self._sources[rows], *index] * self.unit

    def save(self, rows: slice) -> tuple[Array, Array]:
        """The generators' states, and the values that were made but not yet drawn."""
        states = [self._generators[source].bit_generator.state for source in self._sources[rows]]
        text = json.dumps(states, default=np.ndarray.tolist).encode()
        return np.frombuffer(text, np.uint8), self._block[self._sources[rows], self._used :]

    def restore(self, rows: slice, states: Array, unused: Array) -> None:
        for source, state in zip(self._sources[rows], json.loads(states.tobytes()), strict=True):
            self._generators[source].bit_generator.state = state
        self._used = self._block.shape[1] - unused.shape[1]
        self._block[self._sources[rows], self._used :] = unused

    def __len__(self) -> int:
        return len(self._sources)
