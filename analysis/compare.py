"""Comparing the levels of one factor, within each data set and across them."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd

from swarmsweep.analysis import across
from swarmsweep.analysis.comparison import Comparison
from swarmsweep.analysis.results import REPLICATE, UNORDERED, Results, as_number
from swarmsweep.analysis.significance import HIGHER, LOWER, two_sample, with_verdicts
from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.core.formatting import join_names, pluralise
from swarmsweep.core.measures import SQUARED_TARGET_UNITS
from swarmsweep.study.comparisons import WHOLE_CONFIGURATION, ComparisonSpec

MAX_TESTS = 500_000
_OMNIBUS_WORDS = {"Friedman": {HIGHER: "levels differ"}, "Page's trend": {HIGHER: "rises", LOWER: "falls"}}


def compare(results: Results, spec: ComparisonSpec) -> Comparison:
    results = results.select(spec.datasets, spec.where)
    metric = results.measure(spec.metric)
    measure = results.declared[metric]
    if spec.at_evaluations:
        results = results.at(spec.at_evaluations, metric)
    notes = results.notes
    runs = results.runs[results.runs[metric].notna()]
    if without := [name for name in results.datasets if name not in set(runs["dataset"].unique())]:
        notes.append(f"{metric} does not apply to {join_names(without)}.")
    if lacking := results.runs["dataset"].isin(runs["dataset"]).sum() - len(runs):
        notes.append(f"{metric} has no value in {pluralise(lacking, 'run')}, which the tests leave out.")
    runs = runs.assign(given=_strata(runs, results.factors, spec.by, notes), level=runs[spec.by])
    encodings = runs.groupby(["given", "dataset"], observed=True)["encoded_as"].nunique()
    if measure.unit == SQUARED_TARGET_UNITS and encodings.max() > 1:
        raise SwarmsweepError(f"Each encoding has its own unit for {metric}. Compare them by the metric error_rate.")
    if runs.duplicated(["given", "dataset", "level", *REPLICATE]).any():
        raise SwarmsweepError(
            f"Several rows share a data set, seed and {spec.by}, so they are not replicates. "
            "Select the rows of one study."
        )
    samples = runs.pivot(index=["given", "dataset", "level"], columns=REPLICATE, values=metric).sort_index()
    control = None if spec.control is None else results.find_level(spec.by, spec.control)
    centres = getattr(samples, spec.centre)(axis=1)
    per_dataset = _per_dataset(samples, centres, control, spec)
    if (centres < 0).any() and spec.scale == "log":  # a ratio needs positive values
        spec = replace(spec, scale="raw")
    return Comparison(spec, measure, per_dataset, *_across(centres, control, spec, measure.sign, notes), notes)


def _strata(runs: pd.DataFrame, factors: list[str], by: str, notes: list[str]) -> pd.Categorical:
    """Other factors split the comparison, unless they only ever change together with `by`."""
    others = [name for name in factors if by not in (name, WHOLE_CONFIGURATION) and runs[name].nunique() > 1]
    crossed = [name for name in others if runs.groupby(["dataset", by], observed=True)[name].nunique().max() > 1]
    if bound := [name for name in others if name not in crossed]:
        notes.append(
            f"Each level of {by} comes with its own {join_names(bound)}: whole configurations are compared, "
            f"and a difference cannot be put down to {by} alone."
        )
    if not crossed:
        return pd.Categorical.from_codes(np.zeros(len(runs), int), [""])
    notes.append(f"Runs that differ in {join_names(crossed)} are not pooled: each setting is compared on its own.")
    grouped = runs.groupby(crossed, observed=True)
    names = [" ".join(map("{}={}".format, crossed, key)) for key in grouped.size().reset_index()[crossed].to_numpy()]
    return pd.Categorical.from_codes(grouped.ngroup(), names)


def _pairs(levels: list[str], control: str | None) -> tuple[list[int], list[int]]:
    if control is None:
        pairs = list(itertools.combinations(range(len(levels)), 2))
    else:
        pairs = [(levels.index(control), b) for b, level in enumerate(levels) if control in levels and level != control]
    return [a for a, _ in pairs], [b for _, b in pairs]


def _per_dataset(samples: pd.DataFrame, centres: pd.Series, control: str | None, spec: ComparisonSpec) -> pd.DataFrame:
    keys = samples.index.to_frame(index=False)
    blocks = keys.groupby(["given", "dataset"], observed=True).indices.values()
    if control is None and (tests := sum(len(rows) * (len(rows) - 1) // 2 for rows in blocks)) > MAX_TESTS:
        raise SwarmsweepError(f"All pairs would make {tests:,} tests; the limit is {MAX_TESTS:,}. Name a control.")
    levels = keys["level"].to_numpy()
    a, b = np.hstack([rows[np.array(_pairs(list(levels[rows]), control), int)] for rows in sorted(blocks, key=min)])
    if not len(a):
        raise SwarmsweepError(
            f"No two levels of {spec.by} have finished runs with all else equal. "
            f"To compare whole configurations, compare by {WHOLE_CONFIGURATION}."
        )
    values, middle = samples.to_numpy(float), centres.to_numpy()
    named = keys.loc[a, ["dataset", "given"]].reset_index(drop=True).astype(str)
    named = named.assign(a=levels[a], b=levels[b], **{f"{spec.centre}_a": middle[a], f"{spec.centre}_b": middle[b]})
    tests = two_sample(spec.test, values[a], values[b], spec.alternative, spec.alpha)
    return with_verdicts(pd.concat([named, tests], axis=1), spec.correction, spec.alpha)


def _across(
    centres: pd.Series, control: str | None, spec: ComparisonSpec, sign: int, notes: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    pairwise, omnibus, ranks, incomplete = [], [], [], set()
    for given, part in centres.groupby(level="given", observed=True):
        table = part.droplevel("given").unstack("level").dropna(axis=1, how="all").sort_index(axis=1)
        incomplete |= set(table.index[table.isna().any(axis=1)])
        values, levels = table.dropna().to_numpy(float), list(table.columns)
        a, b = _pairs(levels, control)
        if len(values) < 2 or not a:
            continue
        named = pd.DataFrame({"given": given, "a": np.take(levels, a), "b": np.take(levels, b)})
        pairwise.append(pd.concat([named, across.pairwise(values, (a, b), spec)], axis=1))
        ranks.append(pd.DataFrame({"given": given, "level": levels, "rank": across.average_ranks(sign * values)}))
        if len(levels) > 2:
            omnibus.append({"given": given, **across.friedman(values)})
            if spec.by not in UNORDERED and all(as_number(level) is not None for level in levels):
                omnibus.append({"given": given, **across.trend(values, spec.alternative)})
    if incomplete:
        notes.append(
            f"The tests across data sets leave out {join_names(sorted(incomplete))}: a level has no runs there."
        )
    if not pairwise:
        notes.append("There are too few data sets for a test across them.")
        return pd.DataFrame(), pd.DataFrame(), pd.DataFrame()
    if spec.scale == "log" and (centres == 0).any():
        notes.append(f"Some {spec.centre}s are 0. A ratio to 0 counts as the largest, and 0 to 0 as a tie.")

    def judged(tests: pd.DataFrame) -> pd.DataFrame:
        return with_verdicts(tests, spec.correction, spec.alpha)

    whole = pd.DataFrame(omnibus)
    if omnibus:
        families = whole.groupby("test")
        whole = pd.concat(judged(rows).replace({"verdict": _OMNIBUS_WORDS[test]}) for test, rows in families)
    pairs = judged(pd.concat(pairwise, ignore_index=True)).drop(columns="n_b").rename(columns={"n_a": "n"})
    return pairs, whole.sort_index(), pd.concat(ranks, ignore_index=True)
