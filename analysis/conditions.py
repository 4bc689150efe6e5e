"""What a comparison must know of each run besides its result: its budget and its split."""

import numpy as np
import pandas as pd

from swarmsweep.core.arrays import Array
from swarmsweep.trainer.problems.network.splits import INNER_TRAIN_FRACTION

_NUMBERS = (
    "evaluations",
    "ensemble_size",
    "folds",
    "train_fraction",
    "validation_fraction",
    "dimensions",
    "split_seed",
)
PARAMETERS = (*_NUMBERS, "split", "generator", "bound_handling", "inner_split")
SPLITTING = ("split", "folds", "train_fraction", "generator", "split_seed", "inner_split")

# Columns of `Results.runs`. No parameter can have such a name.
BUDGET, CUT, MEMBERS, TRAINING, SPLIT = "_budget", "_cut", "_members", "_training", "_split"
TEST_RATIO = "_test_ratio"  # held-out rows over the others; 0 for one fixed split, NaN if it is not known
FIXED_FOLDS = "_fixed_folds"  # every seed has the same folds
DIMENSIONS = "_dimensions"  # of a function; NaN on a data set

_DIFFERENCES = (
    (BUDGET, "budget ({:,.0f} and {:,.0f} evaluations)", ("evaluations", "iterations")),
    (TRAINING, "training rows ({:.0%} and {:.0%} of all)", ("train_fraction", "validation_fraction", "folds")),
    (MEMBERS, "ensemble size ({:.0f} and {:.0f})", ("ensemble_size",)),
    (DIMENSIONS, "dimensions ({:.0f} and {:.0f})", ("dimensions",)),
)


def of_settings(settings: pd.DataFrame) -> pd.DataFrame:
    """The columns above, from rows that have some of `PARAMETERS`."""
    given = settings.reindex(columns=list(PARAMETERS))
    numbers = given[list(_NUMBERS)].apply(pd.to_numeric, errors="coerce").astype(float)
    folds, ordered = numbers["folds"], given["split"] == "ordered"
    share = numbers["train_fraction"].fillna(1 - 1 / folds)
    inner = given["inner_split"] == 1
    fixed = numbers["split_seed"].notna() & ~inner
    share, folds = share.mask(inner, INNER_TRAIN_FRACTION), folds.mask(inner)
    chained = (2 / (folds + 1)).fillna(0).clip(lower=1 / (folds - 1))  # on 1, 2, ... blocks; or else in plain blocks
    return pd.DataFrame(
        {
            BUDGET: numbers["evaluations"],
            CUT: False,
            MEMBERS: numbers["ensemble_size"],
            TRAINING: share * (1 - numbers["validation_fraction"].fillna(0)),
            SPLIT: given.groupby(list(SPLITTING), dropna=False).ngroup(),
            TEST_RATIO: (1 / share - 1).mask(ordered, chained).mask(fixed & folds.isna(), 0),
            FIXED_FOLDS: (ordered | fixed) & folds.notna(),
            DIMENSIONS: numbers["dimensions"],
        }
    )


def of_levels(runs: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """A row for each sample of a comparison."""
    grouped = runs.assign(overflowed=runs.get("overflowed", False) == 1).groupby(keys, observed=True)
    found = grouped[[BUDGET, CUT, MEMBERS, TRAINING, TEST_RATIO, FIXED_FOLDS, DIMENSIONS]].max()
    return found.assign(diverged=grouped["overflowed"].sum(), runs=grouped.size())


def of_pairs(levels: pd.DataFrame, a: Array, b: Array, by: str) -> list[str]:
    """For each pair of samples, the clauses that a claim about it must carry."""
    clauses: list[list[str]] = [[] for _ in a]
    for column, words, own in _DIFFERENCES:
        first, second = levels[column].to_numpy()[a], levels[column].to_numpy()[b]
        for pair in np.flatnonzero(abs(first - second) > 1e-9) if by not in own else ():
            clauses[pair].append("they differ in " + words.format(*sorted([first[pair], second[pair]])))
    cut, budget, diverged, runs = (levels[name].to_numpy() for name in (CUT, BUDGET, "diverged", "runs"))
    for pair in np.flatnonzero(cut[a] | cut[b]):
        clauses[pair].append(f"they are compared at an equal budget ({budget[a[pair]]:,.0f} evaluations)")
    names = levels.index.get_level_values("level")
    for side in (a, b):
        for pair in np.flatnonzero(diverged[side]):
            clauses[pair].append(f"runs of {names[side[pair]]} diverged ({diverged[side[pair]]} of {runs[side[pair]]})")
    return ["; ".join(each) for each in clauses]
