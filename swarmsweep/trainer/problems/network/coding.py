"""From raw inputs to a network's: imputation, one-hot coding and scaling, as learnt from training samples."""

from typing import NamedTuple

import numpy as np

from swarmsweep.core.arrays import Array

MIN_WIDTH = 1e-300  # of a column that counts as varying: the factor of a narrower one would overflow


class Scale(NamedTuple):
    """scaled = value * factor + offset, column by column."""

    factor: Array
    offset: Array

    @classmethod
    def fit(cls, values: Array, onto: tuple[float, float] | None, flat_width: float = 1.0) -> Scale:
        """A constant column lands in the middle, and is scaled as if its range were `flat_width`."""
        if onto is None:
            return cls(np.ones(values.shape[1]), np.zeros(values.shape[1]))
        low, high = values.min(axis=0), values.max(axis=0)
        factor = (onto[1] - onto[0]) / np.where(high - low >= MIN_WIDTH, high - low, flat_width)
        return cls(factor, sum(onto) / 2 - factor * (low + high) / 2)

    def apply(self, values: Array, out: Array | None = None) -> Array:
        scaled: Array = np.multiply(values, self.factor, out=out)
        scaled += self.offset
        return scaled

    def undo(self, scaled: Array) -> Array:
        return (scaled - self.offset) / self.factor


class Coding(NamedTuple):
    """In raw inputs a missing value is NaN, and a category is its index among the column's labels."""

    fills: list[float]  # each column's median, or its commonest category
    levels: list[list[int] | None]  # the categories that get an input of their own; None for a number

    @classmethod
    def learn(cls, inputs: Array, categorical: list[bool]) -> Coding:
        fills: list[float] = []
        levels: list[list[int] | None] = []
        for column, is_category in zip(inputs.T, categorical, strict=True):
            present = column[~np.isnan(column)]
            if is_category:
                seen, counts = np.unique(present.astype(int), return_counts=True)
                fills.append(float(seen[counts.argmax()]) if len(seen) else 0.0)
                levels.append(seen.tolist() or [0])
            else:
                fills.append(float(np.median(present)) if len(present) else 0.0)
                levels.append(None)
        return cls(fills, levels)

    def apply(self, inputs: Array) -> Array:
        """A category that training never showed switches on no input."""
        if (missing := np.isnan(inputs)).any():
            inputs = np.where(missing, self.fills, inputs)
        if not any(self.levels):
            return inputs
        columns = zip(inputs.T[:, :, None], self.levels, strict=True)
        return np.hstack([column if levels is None else column == levels for column, levels in columns], dtype=float)


def codebook(classes: int, encoding: str) -> Array:
    """Row k holds the targets of class k. Two classes need one output in every encoding."""
    codes = np.arange(classes)[:, None]
    if encoding == "single" or classes == 2:
        return codes.astype(float)
    if encoding == "binary":
        return ((codes >> np.arange((classes - 1).bit_length())) & 1).astype(float)
    return np.eye(classes)
