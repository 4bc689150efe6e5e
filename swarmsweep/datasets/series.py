"""A series as patterns: each value is predicted from earlier ones."""

from collections.abc import Sequence

import numpy as np

from swarmsweep.core.arrays import Array
from swarmsweep.trainer.problems.network.dataset import Dataset


def windows(series: Array, lags: Sequence[int]) -> Array:
    """The inputs for each step of `series` (steps, columns) that has enough before it, and for the one after."""
    steps = np.arange(max(lags), len(series) + 1)
    return series[steps[:, None] - np.array(lags)].reshape(len(steps), len(lags) * series.shape[1])


def lagged(series: Array, names: Sequence[str], lags: Sequence[int]) -> Dataset:
    """A window that holds a missing value is left out."""
    input_names = [f"{name}[t-{lag}]" for lag in lags for name in names]
    inputs, targets = windows(series, lags)[:-1], series[max(lags) :]
    whole = ~(np.isnan(inputs).any(axis=1) | np.isnan(targets).any(axis=1))
    return Dataset("series", inputs[whole], targets[whole], input_names, names, lags=lags)
