"""Tests across data sets (Demšar 2006), on a table with a row per data set and a column per level."""

import math
import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats

from swarmsweep.analysis.significance import HUGE, two_sample
from swarmsweep.core.arrays import Array
from swarmsweep.study.comparisons import ComparisonSpec


def average_ranks(centres: Array) -> Array:
    """1 is the lowest value."""
    return stats.rankdata(centres, axis=1).mean(axis=0)


def pairwise(centres: Array, pairs: tuple[Sequence[int], Sequence[int]], spec: ComparisonSpec) -> pd.DataFrame:
    """Signed-rank tests. On the log scale the estimate and its interval are ratios."""
    with np.errstate(divide="ignore", over="ignore"):
        values = (np.log(centres) if spec.scale == "log" else centres).T
        tests = two_sample("signed_rank", values[pairs[0]], values[pairs[1]], spec.alternative, spec.alpha)
        if spec.scale == "log":
            tests[["estimate", "low", "high"]] = np.exp(tests[["estimate", "low", "high"]])
    return tests


def _min_p(centres: Array, orders: int) -> float:
    """The chance that every data set ranks the levels in one of `orders` given ways."""
    sets, levels = centres.shape
    return min(1.0, math.exp(math.log(orders) - sets * math.lgamma(levels + 1)))


def friedman(centres: Array) -> dict[str, object]:
    """The effect size is Kendall's W."""
    sets, levels = centres.shape
    tied = bool((centres == centres[:, :1]).all())
    with warnings.catch_warnings(action="ignore"):
        statistic, p = (0.0, 1.0) if tied else stats.friedmanchisquare(*np.minimum(centres, HUGE).T)
    min_p = _min_p(centres, math.factorial(levels))
    return _row("Friedman", sets, statistic / (sets * (levels - 1)), p, min_p, tied)


def trend(centres: Array, alternative: str) -> dict[str, object]:
    """Page's test for levels in rising order. The effect size is the mean of the data sets' Spearman's rho."""
    sets, levels = centres.shape
    ranks = stats.rankdata(centres, axis=1)
    method = "exact" if levels <= 6 and sets <= 20 and (ranks % 1 == 0).all() else "asymptotic"
    rising, falling = (stats.page_trend_test(r, ranked=True, method=method).pvalue for r in (ranks, ranks[:, ::-1]))
    p = {"greater": rising, "less": falling}.get(alternative, min(1.0, 2 * min(rising, falling)))
    steps = np.arange(levels) - (levels - 1) / 2
    effect = float((ranks @ steps).mean() / (steps @ steps))
    min_p = _min_p(centres, 2 if alternative == "two_sided" else 1)
    return _row("Page's trend", sets, effect, p, min_p, bool((centres == centres[:, :1]).all()))


def _row(test: str, n: int, effect: float, p: float, min_p: float, tied: bool) -> dict[str, object]:
    return {"test": test, "n": n, "effect": effect, "p": max(float(p), min_p), "min_p": min_p, "tied": tied}
