"""Results from another program, joined to a study's own as further levels of a factor."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from swarmsweep.analysis.conditions import BUDGET, CUT, DIMENSIONS, FIXED_FOLDS
from swarmsweep.analysis.results import CELL, FOLD, NO_FOLD, REPLICATE, Results, as_number, ordered_levels
from swarmsweep.core.errors import SwarmsweepError, errors_prefixed_with
from swarmsweep.core.formatting import join_names
from swarmsweep.datasets.tables import formats
from swarmsweep.datasets.tables.columns import Columns
from swarmsweep.datasets.tables.entry import Entry
from swarmsweep.datasets.tables.sheet import plain
from swarmsweep.study.cell import format_config_id

_SYNONYMS = {"dataset": ("data_set", "function", "problem"), "variant": ("algorithm",), "algorithm": ("variant",)}
_OPTIONAL = ("seed", "fold", "evaluations")


def _read(source: pd.DataFrame | str | Path, labels: list[str], measures: list[str]) -> pd.DataFrame:
    """Every column of `labels`, and those of `measures` and `_OPTIONAL` that it has."""
    place: dict[str, Any] = {"data": source} if isinstance(source, pd.DataFrame) else {"path": str(source)}
    sheet = formats.read(Entry.read({"name": "results", "target": "dataset", "header": True} | place), Path())
    columns, names = Columns(sheet), list(map(plain, sheet.names))
    found = {}
    for name in labels:
        spelt = next((each for each in (name, *_SYNONYMS.get(name, ())) if each in names), name)
        texts, codes = columns.labels(index := sheet.find(spelt, "a column is missing"))
        if np.isnan(codes).any():
            raise SwarmsweepError(f"{sheet.place(int(np.isnan(codes).argmax()), index)} is empty.")
        found[name] = np.take(texts, codes.astype(int))
    for name in (name for name in (*measures, *_OPTIONAL) if name in names):
        found[name] = np.asarray(columns.numbers(sheet.find(name, name), True))
    if sheet.doubts:
        raise SwarmsweepError(f"{sheet.doubts[0].text}.")
    return pd.DataFrame(found)


def _with_a_factor(results: Results) -> Results:
    """A study of one configuration is set beside the others by its algorithm."""
    if results.factors or not results.settings:
        return results
    names = pd.Categorical([results.settings[0].algorithm] * len(results.runs), ordered=True)
    return replace(results, runs=results.runs.assign(algorithm=names), factors=["algorithm"])


def _replicates(rows: pd.DataFrame, results: Results) -> pd.DataFrame:
    """Rows without a seed get one that none of ours has."""
    seeds = rows.get("seed", pd.Series(np.nan, rows.index)).fillna(-1 - rows.groupby(CELL).cumcount())
    no_fold = rows["dataset"].map(results.runs.groupby("dataset", observed=True)[FOLD].max() > 0) * NO_FOLD
    folds = rows.pop("fold").fillna(no_fold) if "fold" in rows else no_fold
    rows = rows.assign(seed=seeds.astype(int), **{FOLD: folds.astype(int)})
    if len(twice := rows[rows.duplicated([*CELL, *REPLICATE])]):
        dataset, config_id, seed = twice[[*CELL, "seed"]].iloc[0]
        raise SwarmsweepError(f"several rows have {config_id} on {dataset} with the seed {seed}.")
    return rows


def _as_runs(rows: pd.DataFrame, results: Results, by: str, metric: str) -> pd.DataFrame:
    for name in ("dataset", *(factor for factor in results.factors if factor != by)):
        rows[name] = rows[name].map({level: results.find_level(name, level) for level in rows[name].unique()})
    ours = {as_number(level) or level.lower() for level in results.levels(by)}
    if taken := [level for level in rows[by].unique() if (as_number(level) or level.lower()) in ours]:
        raise SwarmsweepError(f"the study has {by} = {join_names(taken)} too. Give these rows another name.")
    if metric not in rows:
        sources = rows["dataset"].map(lambda name: results.source_of(metric, name))
        if lacking := sorted(set(sources) - set(rows)):
            raise SwarmsweepError(f"it has no column {join_names(lacking)}, with a row for each run.")
        rows[metric] = [rows.at[index, source] for index, source in sources.items()]
    rows["config_id"] = [format_config_id(levels) for levels in rows[results.factors].to_dict("records")]
    dimensions = results.runs.groupby("dataset", observed=True)[DIMENSIONS].first().to_dict()
    own = {BUDGET: rows.get("evaluations", np.nan), DIMENSIONS: rows.get("dimensions", rows["dataset"].map(dimensions))}
    rows = rows.assign(**own, **{CUT: False, FIXED_FOLDS: False}, overflowed=False).astype({DIMENSIONS: float})
    return _replicates(rows.drop(columns="evaluations", errors="ignore"), results)


def with_outside(results: Results, source: pd.DataFrame | str | Path, by: str | None, metric: str) -> Results:
    """`source` has a row for each run, with `dataset`, the study's factors and `metric`."""
    results = _with_a_factor(results)
    by = by if by in results.factors else next((f for f in results.factors if f in _SYNONYMS), results.factors[0])
    with errors_prefixed_with("The other results" if isinstance(source, pd.DataFrame) else source):
        rows = _read(source, ["dataset", *results.factors], list({metric, *results.measures}))
        rows = _as_runs(rows, results, by, metric)
    runs = pd.concat([results.runs, rows], ignore_index=True)
    for name in (*CELL, *results.factors):
        runs[name] = ordered_levels(runs[name].astype(str), [*results.levels(name), *rows[name]])
    levels = list(rows[by].unique())
    note = f"The results of {join_names(levels)} come from elsewhere"
    note += ", and their budget is not known." if rows[BUDGET].isna().any() else "."
    return replace(results, runs=runs, outside=levels, missing_notes=[*results.missing_notes, note])
