"""Telling copied rows from rows that are equal by chance."""

import numpy as np

from swarmsweep.trainer.problems.network.dataset import Dataset

CHANCE_FACTOR = 10  # real columns are correlated, so they agree more often than independent ones would


def _pairs(values: np.ndarray) -> float:
    counts = np.unique(values, return_counts=True)[1].astype(float)
    return float(counts @ (counts - 1)) / 2


def count_copies(data: Dataset) -> int:
    """The rows that repeat an earlier one; 0 if the columns are so coarse that chance explains them."""
    rows, distinct = len(data.inputs), np.unique(data.originals)
    if len(distinct) in (1, rows):
        return 0
    expected, among = rows * (rows - 1) / 2, len(distinct) * (len(distinct) - 1) / 2
    for column in (*data.inputs.T, *data.targets.T):
        expected *= max(_pairs(column[distinct]), 1) / among
    return rows - len(distinct) if _pairs(data.originals) > CHANCE_FACTOR * expected else 0
