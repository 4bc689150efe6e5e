"""A Gaussian process on the unit cube, for the race and for the importance of parameters.

Its kernel is the product of 1 + weight * k over the axes, where each k has mean zero along its axis (Durrande et al.
2013). The prediction therefore splits exactly into main effects and interactions. Observations that share their
replicates form a block, which has an offset of its own: that is the pairing.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from swarmsweep.core.arrays import Array

LENGTHS = (0.1, 0.2, 0.4, 0.8, 1.6)
BLOCK_VARIANCE = 1.0
LEAST_NOISE = 1e-5
PRIOR_WEIGHT = 0.25  # of each squared step away from the starting values, against the log-likelihood


@dataclass(frozen=True, eq=False)
class Axis:
    grid: Array  # places that stand for its distribution
    ordered: bool = True

    def kernel(self, a: Array, b: Array, length: float) -> Array:
        def plain(a: Array, b: Array) -> Array:
            gap = abs(a[:, None] - b) * (math.sqrt(5) / length)
            return (1 + gap + gap * gap / 3) * np.exp(-gap) if self.ordered else (gap < 1e-9).astype(float)

        mean = plain(self.grid, self.grid).mean()
        centred = plain(a, b) - plain(a, self.grid).mean(axis=1)[:, None] - plain(b, self.grid).mean(axis=1) + mean
        return centred / (1 - mean)


@dataclass(frozen=True, eq=False)
class Surrogate:
    axes: Sequence[Axis]
    x: Array  # (observations, axes)
    y: Array  # with a spread of about 1
    blocks: Array
    repeats: Array  # how many runs each observation is the mean of
    weights: Sequence[float] = ()
    lengths: Sequence[float] = ()
    noise: float = 1.0  # of one run

    def term(self, axis: int, a: Array, b: Array) -> Array:
        """One axis's share of the kernel, between two lists of places on it."""
        return self.weights[axis] * self.axes[axis].kernel(a, b, self.lengths[axis])

    def kernel(self, a: Array, b: Array) -> Array:
        return reduce(np.multiply, (1 + self.term(j, a[:, j], b[:, j]) for j in range(len(self.axes)))) - 1

    def covariance_given(self, kernel: Array, noise: float) -> Array:
        return kernel + BLOCK_VARIANCE * (1 + (self.blocks[:, None] == self.blocks)) + np.diag(noise / self.repeats)

    @cached_property
    def covariance(self) -> Array:
        return self.covariance_given(self.kernel(self.x, self.x), self.noise)

    def posterior(self, x: Array) -> tuple[Array, Array]:
        """The mean and covariance at these points, less any offsets."""
        across = self.kernel(x, self.x)
        solved = np.linalg.solve(self.covariance, across.T)
        return solved.T @ self.y, self.kernel(x, x) - across @ solved

    def fitted(self, passes: int) -> Surrogate:
        """By steps on a coarse grid of values, so that rounding on another processor changes no choice."""
        count, kernels = len(self.axes), {}

        def values(steps: Sequence[int]) -> tuple[list[float], list[float], float]:
            weights = [3.0**step / (count + 1) for step in steps[:count]]
            lengths = [LENGTHS[min(len(LENGTHS) - 1, max(0, 2 + step))] for step in steps[count:-1]]
            return weights, lengths, max(LEAST_NOISE, 0.3 * 3.0 ** steps[-1])

        def misfit(steps: Sequence[int]) -> float:
            weights, lengths, noise = values(steps)
            for j, length in enumerate(lengths):
                if (j, length) not in kernels:
                    kernels[j, length] = self.axes[j].kernel(self.x[:, j], self.x[:, j], length)
            kernel = reduce(np.multiply, (1 + weights[j] * kernels[j, lengths[j]] for j in range(count))) - 1
            # The factor of the matrix bordered by y holds the solved y in its last row.
            bordered = np.block([[self.covariance_given(kernel, noise), self.y[:, None]], [self.y, np.array(1e30)]])
            factor = np.linalg.cholesky(bordered)
            fit = np.square(factor[-1, :-1]).sum() / 2 + np.log(factor.diagonal()[:-1]).sum()
            return float(fit + PRIOR_WEIGHT * np.square(steps).sum())

        least = misfit(best := [0] * (2 * count + 1))
        for _ in range(passes):
            before = best
            for place in reversed(range(len(best))):
                for step in (-1, 1):
                    if (
                        found := misfit(tried := [*best[:place], best[place] + step, *best[place + 1 :]])
                    ) < least - 1e-6:
                        best, least = tried, found
                        break
            if best is before:
                break
        weights, lengths, noise = values(best)
        return replace(self, weights=weights, lengths=lengths, noise=noise)
