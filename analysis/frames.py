"""Results that come as a DataFrame, in place of a stored study."""

import numpy as np
import pandas as pd

from swarmsweep.analysis import conditions
from swarmsweep.analysis.results import (
    FOLD,
    NO_FOLD,
    NO_MEASURES,
    Results,
    level_text,
    ordered_levels,
    with_either_error,
    with_spent_budgets,
)
from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.core.formatting import join_names
from swarmsweep.core.measures import Measure
from swarmsweep.core.registry import registry
from swarmsweep.study import plugins
from swarmsweep.study.cell import parse_config_id


def _levels_in_config_ids(runs: pd.DataFrame) -> dict[str, pd.Series]:
    """One study's rows name their own factors."""
    if "config_id" not in runs or ("study" in runs and runs["study"].nunique() > 1):
        return {}
    if runs["config_id"].isna().any():  # rows from elsewhere
        return {}
    ids = runs["config_id"].astype(str)
    found = pd.DataFrame.from_dict({key: parse_config_id(key) for key in ids.unique()}, orient="index")
    return dict(found.reindex(ids).set_axis(runs.index).items())


def _varying_parameters(runs: pd.DataFrame, by: str | None) -> dict[str, pd.Series]:
    names = [
        name for name in dict.fromkeys([by, "variant", *registry.parameters]) if name in runs and name != "config_id"
    ]
    if "evaluations" in names and "iterations" in names:  # one of the two only follows from the other
        follows = runs["evaluations"].nunique() > runs["iterations"].nunique() or by == "iterations"
        names.remove("evaluations" if follows else "iterations")
    # A parameter that a level merely lacks, as rows from elsewhere do, is no factor.
    per_level = ["dataset", *([by] if by in names else [])]
    varying = runs.groupby("dataset", observed=True)[names].nunique().max() > 1
    varying |= runs.groupby(per_level, observed=True, dropna=False)[names].nunique(dropna=False).max() > 1
    return {str(name): runs[name] for name in names if varying[name] or name == by}


def results_from_dataframe(frame: pd.DataFrame, by: str | None, metric: str | None) -> Results:
    """Rows like those of the `results` view. `metric` may be a column of the user's own; lower is then better."""
    plugins.load()
    if "phase" in frame and (frame["phase"] == "confirm").any():  # a race's runs are no fair sample
        frame = frame[frame["phase"] != "race"]
    is_own = metric in frame and metric not in (*registry.parameters, *NO_MEASURES)
    own = {metric: Measure(metric)} if metric and is_own else {}
    declared, runs = own | registry.measures, frame.reset_index(drop=True)
    for name in declared.keys() & set(runs):
        try:
            runs[name] = pd.to_numeric(runs[name]).astype(float)
        except TypeError, ValueError:
            raise SwarmsweepError(f"The DataFrame's column {name} must hold numbers.") from None
    runs = with_spent_budgets(
        runs.drop(columns=[c for c in runs if str(c).startswith("_")]).join(conditions.of_settings(runs))
    )
    runs[FOLD] = np.maximum(0, pd.factorize(runs["fold"], sort=True)[0]) if "fold" in runs and by != "fold" else 0
    if runs[FOLD].any() and "dataset" in runs:
        runs.loc[runs["fold"].isna() & (runs.groupby("dataset")[FOLD].transform("max") > 0), FOLD] = NO_FOLD
    runs, declared = with_either_error(runs, declared)
    levels = _levels_in_config_ids(runs)
    if missing := [name for name in ("dataset", "seed", by) if name and name not in runs and name not in levels]:
        raise SwarmsweepError(f"The DataFrame has no column {join_names(missing)}.")
    for name in ("dataset", "seed"):
        if runs[name].isna().any():
            raise SwarmsweepError(f"Some rows of the DataFrame have no {name}, so they cannot be paired.")
    if not levels or by not in (None, "config_id", *levels):
        levels = _varying_parameters(runs, by)
    texts = {name: values.astype(object).map(level_text) for name, values in levels.items()}
    config_ids = pd.Series("", runs.index).str.cat([f"{name}=" + text for name, text in texts.items()], sep=" ")
    texts |= {"dataset": runs["dataset"].astype(str), "config_id": config_ids.str.strip()}
    runs = runs.assign(encoded_as=runs.get("encoding"), **{n: ordered_levels(t.rename(n), t) for n, t in texts.items()})
    return Results("DataFrame", runs, list(levels), declared)
