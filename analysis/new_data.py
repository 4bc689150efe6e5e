"""Whether a difference would hold on new data: the corrected resampled t-test (Nadeau and Bengio 2003).

Replicates split the same rows again, so they share those rows' luck. The correction widens the variance for that.
"""

import warnings

import numpy as np
import pandas as pd
from scipy import stats

from swarmsweep.analysis.significance import with_verdicts
from swarmsweep.core.arrays import Array

NOT_TESTED = "not tested"
SUFFIX = "_new_data"


def corrected_t(differences: Array, test_ratio: Array, alternative: str, alpha: float) -> pd.DataFrame:
    """A row of `differences` is one pair of levels, with NaN for a missing replicate."""
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        n, mean = (~np.isnan(differences)).sum(axis=1), np.nanmean(differences, axis=1)
        error = np.sqrt(np.nanvar(differences, axis=1, ddof=1) * (1 / n + test_ratio))
        below, above = stats.t.cdf(mean / error, n - 1), stats.t.sf(mean / error, n - 1)
        reach = stats.t.isf(alpha / 2, n - 1) * error
        p = {"less": below, "greater": above}.get(alternative, 2 * np.minimum(below, above))
        usable, tied = np.isfinite(error), ~np.nan_to_num(differences).any(axis=1) & (n > 0)
        found = {"estimate": mean, "low": mean - reach, "high": mean + reach, "effect": mean}
    return pd.DataFrame(found | {"p": np.where(usable & ~tied, p, 1.0), "min_p": 1.0 - usable, "tied": tied})


def by_fold(differences: Array, folds: Array, fixed: Array) -> Array:
    """Where all seeds have the same folds, only the folds are replicates."""
    if not fixed.any():
        return differences
    differences, means = differences.copy(), pd.DataFrame(differences[fixed].T).groupby(folds).mean().to_numpy().T
    differences[fixed] = np.nan
    differences[fixed, : means.shape[1]] = means
    return differences


def tests(differences: Array, test_ratio: Array, alternative: str, alpha: float, correction: str) -> pd.DataFrame:
    """The columns that a comparison gains. One fixed split, or an unknown one, cannot be tested."""
    rows = np.flatnonzero(test_ratio > 0)
    found = with_verdicts(corrected_t(differences[rows], test_ratio[rows], alternative, alpha), correction, alpha)
    found = found.drop(columns="effect").set_axis(rows).reindex(range(len(differences)))
    return found.assign(verdict=found["verdict"].astype(object).fillna(NOT_TESTED)).add_suffix(SUFFIX)
