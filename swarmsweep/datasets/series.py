"""A series as patterns: each value is predicted from earlier ones."""

from collections.abc import Sequence

import numpy as np

from swarmsweep.core.arrays import Array
from swarmsweep.trainer.problems.network.data import Dataset


def windows(series: Array, lags: Sequence[int]) -> Array:
    """The inputs for each step of `series` (steps, columns) that has enough before it, and for the one after."""
    steps = np.arange(max(lags), len(series) + 1)
    return series[steps[:, None] - np.array(lags)].reshape(len(steps), len(lags) * series.shape[1])


def lagged(series: Array, names: Sequence[str], lags: Sequence[int]) -> Dataset:
    input_names = [f"{name}[t-{lag}]" for lag in lags for name in names]
    return Dataset("series", windows(series, lags)[:-1], series[max(lags) :], input_names, names, lags=lags)
