"""How a study's runs were made, in sentences for a caption or a paper."""

from collections.abc import Iterable

import pandas as pd

from swarmsweep.analysis import tuning
from swarmsweep.analysis.conditions import BUDGET, DIMENSIONS
from swarmsweep.analysis.results import CELL, FOLD, Results
from swarmsweep.core.formatting import join_names
from swarmsweep.core.settings import Settings
from swarmsweep.study.tune import TUNED, TUNING

_BOUNDS = {"clip": "moved onto it", "reject": "rejected", "ignore": "evaluated where it is"}


def span(values: Iterable[float]) -> str:
    """Budgets that differ only by their rounding to whole iterations count as one."""
    known = pd.Series(list(values), dtype=float).dropna()
    low, high = known.min(), known.max()
    return f"{low:,.0f}" if high <= 1.001 * low else f"{low:,.0f} to {high:,.0f}"


def _split(settings: Settings) -> str:
    kind, validated = settings["split"], settings.get("validation_fraction")
    end = f", {validated:.0%} of that for validation" if validated else ""
    if folds := settings.get("folds"):
        if kind == "ordered" and settings.task == "series":
            return f"forward chaining over {folds} folds"
        return f"{'stratified ' * (kind == 'stratified')}{folds}-fold cross-validation"
    if (share := settings["train_fraction"]) == 1:
        return "all rows, or a test file" if kind == "ordered" else "training on all rows"
    if kind == "ordered":
        return "one fixed split, with the last rows held out"
    if settings.get("split_seed") is not None:
        return f"one fixed {'stratified' if kind == 'stratified' else 'random'} split, {share:.0%} for training{end}"
    return f"a {'stratified' if kind == 'stratified' else 'random'} split for each seed, {share:.0%} for training{end}"


def describe(results: Results, races: bool = True) -> str:
    runs, settings, others = results.runs, results.settings, ""
    if results.outside and "run_id" in runs:
        theirs, runs = runs[runs["run_id"].isna()], runs[runs["run_id"].notna()]
        budget = f"{span(theirs[BUDGET])} evaluations" if theirs[BUDGET].notna().all() else "an unknown budget"
        sizes = span(theirs.groupby(CELL, observed=True).size())
        others = f" From another program: {join_names(results.outside)}, with {sizes} runs of {budget}."
    each = "Each of our configurations" if others else "Each configuration"
    text = f"{each} has {span(runs.groupby(CELL, observed=True).size())} runs"
    if runs[FOLD].max() > 0:
        text += f" ({span(runs[runs['seed'] >= 0].groupby(CELL, observed=True)['seed'].nunique())} seeds, with folds)"
    text += f" of {span(runs[BUDGET])} evaluations." if runs[BUDGET].notna().any() else "."
    if splits := dict.fromkeys(_split(each) for each in settings if "split" in each):
        text += f" The protocol {'is' if len(splits) == 1 else 'depends on the data set:'} {'; or '.join(splits)}."
    if bounds := dict.fromkeys(_BOUNDS[each["bound_handling"]] for each in settings if "bound_handling" in each):
        text += (
            f" Functions have {span(runs[DIMENSIONS])} dimensions, and a point beyond a bound is {' or '.join(bounds)}."
        )
    if races and TUNING in runs and TUNED in results.levels(TUNING):
        text += f" {tuning.describe(results.races, results.not_raced)}".rstrip()
    return text + others
