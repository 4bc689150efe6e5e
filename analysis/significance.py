"""Two-sample tests on many pairs of samples at once. A row is one pair; NaN marks a missing run.

Estimates and effects are of the second sample against the first.
"""

import math
import warnings
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

from swarmsweep.core.arrays import Array

HUGE = 1e300  # stands in for infinity, so that two overflowed runs tie
MAX_FOR_ESTIMATE = 500  # larger samples are thinned to this many quantiles before all pairs are formed
MAX_FOR_PERMUTATION = 13  # SciPy's own bounds for its exact methods
MAX_FOR_EXACT = 50
ROUNDING = 1e-13  # relative
CHUNK_VALUES = 2_000_000

LOWER, HIGHER, NOT_SHOWN, UNDECIDED, TIED = ("lower", "higher", "no difference shown", "cannot be decided", "all tied")

Columns = dict[str, Array | float]


def _thinned(ordered: Array) -> Array:
    n = ordered.shape[1]
    keep = min(n, MAX_FOR_ESTIMATE)
    return ordered[:, ((np.arange(keep) + 0.5) * n / keep).astype(int)]


def _hodges_lehmann(shifts: Array, count: int, spread: float, alpha: float) -> Columns:
    """The median of `shifts`, with the interval that inverts a rank statistic of this range and spread."""
    shifts.sort(axis=1)
    size = shifts.shape[1]
    outside = math.floor((count / 2 - stats.norm.ppf(1 - alpha / 2) * spread - 0.5) * size / count)
    return {
        "estimate": (shifts[:, (size - 1) // 2] + shifts[:, size // 2]) / 2,
        "low": shifts[:, outside] if outside >= 0 else -np.inf,
        "high": shifts[:, -1 - outside] if outside >= 0 else np.inf,
    }


def _tails(alternative: str) -> int:
    return 2 if alternative == "two-sided" else 1


def _groups(keys: Array) -> Iterator[tuple[int, Array]]:
    for key in np.unique(keys):
        yield int(key), np.flatnonzero(keys == key)


def _has_ties(values: Array) -> Array:
    return (np.diff(np.sort(values, axis=1), axis=1) == 0).any(axis=1)


def _differences(first: Array, second: Array) -> Array:
    """Those that are equal but for rounding, as 3/50 - 1/50 and 4/50 - 2/50 are, come out equal."""
    both = np.hstack([first, second])
    # A value that float32 holds exactly, and that is no short binary fraction, comes from a trace.
    from_traces = (both.astype(np.float32) == both).any(axis=1, where=both * 2**12 % 1 != 0, keepdims=True)
    noise = np.where(from_traces, 2 * np.finfo(np.float32).eps, ROUNDING) * np.maximum(abs(first), abs(second))
    order = (sizes := abs(second - first)).argsort(axis=1)
    sizes, noise = (np.take_along_axis(each, order, 1) for each in (sizes, np.where(sizes > 0, noise, 0)))
    noise_before = np.pad(noise, ((0, 0), (1, 0)))[:, :-1]
    apart = np.diff(sizes, prepend=0) > np.maximum(noise, noise_before)
    return np.maximum.accumulate(sizes * apart, axis=1) * np.take_along_axis(np.sign(second - first), order, 1)


def _signed_rank(first: Array, second: Array, alternative: str, alpha: float) -> Columns:
    differences = np.sort(_differences(first, second), axis=1)
    n = differences.shape[1]
    thinned = _thinned(differences)
    i, j = np.triu_indices(thinned.shape[1])
    spread = math.sqrt(n * (n + 1) * (2 * n + 1) / 24)
    found = _hodges_lehmann((thinned[:, i] + thinned[:, j]) / 2, n * (n + 1) // 2, spread, alpha)

    p, effect = np.ones(len(first)), np.zeros(len(first))
    untied = np.count_nonzero(differences, axis=1)
    for count, rows in _groups(untied):  # zeros are dropped, and the method is chosen for what is left
        if not count:
            continue
        kept = differences[rows][differences[rows] != 0].reshape(-1, count)
        ranks = np.sign(kept) * stats.rankdata(np.abs(kept), axis=1)
        effect[rows] = ranks.sum(axis=1) / (count * (count + 1) / 2)
        for tied, part in _groups(_has_ties(np.abs(kept))):
            method = "asymptotic" if tied or count > MAX_FOR_EXACT else "exact"
            if tied and count <= MAX_FOR_PERMUTATION:
                method = stats.PermutationMethod(batch=256)
            patterns, which = np.unique(ranks[part], axis=0, return_inverse=True) if tied else (ranks[part], ...)
            p[rows[part]] = stats.wilcoxon(patterns, alternative=alternative, method=method, axis=1).pvalue[which]
    min_p = np.minimum(1, _tails(alternative) * 0.5**untied)
    return found | {"effect": effect, "p": np.maximum(p, min_p), "min_p": min_p}


def _mann_whitney(first: Array, second: Array, alternative: str, alpha: float) -> Columns:
    m, n = first.shape[1], second.shape[1]
    shifts = _thinned(np.sort(second, axis=1))[:, :, None] - _thinned(np.sort(first, axis=1))[:, None]
    found = _hodges_lehmann(shifts.reshape(len(first), -1), m * n, math.sqrt(m * n * (m + n + 1) / 12), alpha)
    p, u = np.ones(len(first)), np.zeros(len(first))
    for _, rows in _groups(_has_ties(np.hstack([first, second]))):  # SciPy picks one method for a whole call
        u[rows], p[rows] = stats.mannwhitneyu(second[rows], first[rows], alternative=alternative, axis=1)
    min_p = min(1, _tails(alternative) / math.comb(m + n, m))
    return found | {"effect": 2 * u / (m * n) - 1, "p": np.maximum(p, min_p), "min_p": min_p}


def _t_test(paired: bool) -> Callable[[Array, Array, str, float], Columns]:
    def test(first: Array, second: Array, alternative: str, alpha: float) -> Columns:
        if paired:
            run, spread = stats.ttest_rel, np.std(second - first, axis=1, ddof=1)
        else:
            run = partial(stats.ttest_ind, equal_var=False)
            spread = np.sqrt((np.var(first, axis=1, ddof=1) + np.var(second, axis=1, ddof=1)) / 2)
        low, high = run(second, first, axis=1).confidence_interval(1 - alpha)
        estimate = second.mean(axis=1) - first.mean(axis=1)
        # One run each, or an overflowed run, leaves no variance to test against.
        usable = np.isfinite(spread) & (np.abs(np.hstack([first, second])).max(axis=1) < HUGE)
        p = np.where(usable, run(second, first, axis=1, alternative=alternative).pvalue, 1)
        return {
            "estimate": estimate,
            "low": low,
            "high": high,
            "effect": estimate / spread,
            "p": p,
            "min_p": 1.0 - usable,
        }

    return test


TESTS = {"signed_rank": _signed_rank, "mann_whitney": _mann_whitney, "paired_t": _t_test(True), "t": _t_test(False)}
PAIRED = ("signed_rank", "paired_t")
TITLES = {
    "signed_rank": "Wilcoxon's signed-rank test on paired seeds",
    "mann_whitney": "the Mann-Whitney U test",
    "paired_t": "the t-test on paired seeds",
    "t": "Welch's t-test",
}


def two_sample(test: str, first: Array, second: Array, alternative: str, alpha: float) -> pd.DataFrame:
    """n_a, n_b, the estimate with its interval, the effect size, p, and the least p that the sample allows."""
    first, second = np.clip(first, -HUGE, HUGE), np.clip(second, -HUGE, HUGE)
    if test in PAIRED:
        unpaired = np.isnan(first) | np.isnan(second)
        first, second = np.where(unpaired, np.nan, first), np.where(unpaired, np.nan, second)
    n_a, n_b = (~np.isnan(first)).sum(axis=1), (~np.isnan(second)).sum(axis=1)
    found = {name: np.full(len(first), np.nan) for name in ("estimate", "low", "high", "effect")}
    found |= {"p": np.ones(len(first)), "min_p": np.ones(len(first))}
    tied = np.zeros(len(first), bool)
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):  # such samples get a verdict below
        for _, alike in _groups(n_a * (second.shape[1] + 1) + n_b):
            pairs = min(n_a[alike[0]], MAX_FOR_ESTIMATE) * min(n_b[alike[0]], MAX_FOR_ESTIMATE)
            for rows in np.array_split(alike, math.ceil(len(alike) * pairs / CHUNK_VALUES)) if pairs else ():
                a, b = (part[~np.isnan(part)].reshape(len(rows), -1) for part in (first[rows], second[rows]))
                for name, values in TESTS[test](a, b, alternative.replace("_", "-"), alpha).items():
                    found[name][rows] = values
                tied[rows] = (a == b).all(axis=1) if test in PAIRED else np.ptp(np.hstack([a, b]), axis=1) == 0
    for name in ("estimate", "low", "high"):
        found[name] = np.where(np.abs(found[name]) > HUGE * 1e-10, np.copysign(np.inf, found[name]), found[name])
    found["p"][tied], found["effect"][tied] = 1, 0
    return pd.DataFrame({"n_a": n_a, "n_b": n_b, **found, "tied": tied})


def adjusted(p: Array, correction: str) -> Array:
    if correction != "holm":
        return p if correction == "none" else np.minimum(1, p * len(p))
    order, corrected = p.argsort(), np.empty(len(p))
    corrected[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(1, corrected)


def with_verdicts(tests: pd.DataFrame, correction: str, alpha: float) -> pd.DataFrame:
    """Correct the rows as one family, and say what each shows."""
    p = adjusted(tests["p"].to_numpy(), correction)
    unreachable = adjusted(tests["min_p"].to_numpy(), correction) > alpha
    verdicts = np.select(
        [tests["tied"].astype(bool), (p <= alpha) & (tests["effect"] < 0), p <= alpha, unreachable],
        [TIED, LOWER, HIGHER, UNDECIDED],
        NOT_SHOWN,
    )
    return tests.drop(columns=["tied", "min_p"]).assign(p_adjusted=p, verdict=verdicts)
