"""A brushed part of a parallel-coordinate plot: its lines, their statistics and their curves."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from swarmsweep.analysis import traces
from swarmsweep.analysis.parallel import Parallel
from swarmsweep.analysis.results import CELL, StoredResults
from swarmsweep.analysis.summaries import extent
from swarmsweep.analysis.table import Table
from swarmsweep.core.arrays import Array
from swarmsweep.db.columns import USUAL_TRACES

CURVE_POINTS = 48


Brush = tuple[float, float] | frozenset[str]  # a range of numbers, or some names


def brushed(plot: Parallel, brushes: Mapping[str, Brush]) -> Array:
    """Which lines pass through the brush of every axis that the plot has."""
    chosen = np.ones(len(plot.rows), bool)
    for axis in plot.axes:
        brush = brushes.get(axis.name)
        if isinstance(brush, frozenset) and axis.named:
            chosen &= np.isin(axis.values, list(brush))
        elif isinstance(brush, tuple) and not axis.named:
            chosen &= (brush[0] <= axis.values) & (axis.values <= brush[1])
    return chosen


def marked(plot: Parallel, chosen: Array) -> Parallel:
    """The plot with a selection, if there is one, in colour."""
    if chosen.all():
        return plot
    colours = f"The {chosen.sum():,} that were selected by hand are in colour."
    return replace(plot, highlighted=chosen, extreme=np.zeros_like(chosen), coloured="selected", colours=colours)


def runs_of(results: StoredResults, plot: Parallel, chosen: Array) -> StoredResults:
    return replace(results, runs=results.runs.merge(plot.rows.loc[chosen, CELL]))


def tables(results: StoredResults, plot: Parallel, chosen: Array) -> list[Table]:
    """There is no test here: lines that were picked by eye would pass one too easily."""
    rows, measure, declared = [], plot.measure, results.declared[plot.measure]
    for dataset, lines in plot.rows.assign(chosen=chosen).groupby("dataset", observed=True):
        if len(inside := lines[lines["chosen"]]):
            rows.append(
                {
                    "dataset": dataset,
                    "selected": f"{len(inside)} of {len(lines)}",
                    f"median {measure}": inside[measure].median(),
                    "of the rest": lines.loc[~lines["chosen"], measure].median() if len(inside) < len(lines) else None,
                    f"{declared.best} {measure}": declared.sign * (declared.sign * inside[measure]).min(),
                    "median rank": inside["place"].median(),
                    **{factor: extent(inside[factor]) for factor in results.factors},
                }
            )
    caption = (
        "Over the selected configurations' means, with the extent of each factor." if rows else "Nothing is selected."
    )
    lines = plot.rows[chosen].drop(columns="place")
    return [
        Table.of("selection", "The selection", caption, pd.DataFrame(rows)),
        Table.of(
            "configurations", "Selected configurations", "Each selected configuration's means over its runs.", lines
        ),
    ]


def curve_units(results: StoredResults) -> dict[str, str]:
    return {name: results.declared[name].unit for name in USUAL_TRACES if name in results.measures}


def median_curves(results: StoredResults) -> dict[str, Any]:
    """For one data set: each configuration's median traces at a few budgets, and the lowest value of each trace."""
    x, found = traces.budgets(results.runs, CURVE_POINTS), {}
    by_configuration = results.runs.reset_index(drop=True).groupby("config_id", observed=True).indices
    lowest = {}
    for name in USUAL_TRACES:
        values = traces.sampled(results.database, results.runs, name, x)
        medians = np.array([traces.quartiles(values[rows])[1] for rows in by_configuration.values()], float)
        drawable = np.isfinite(medians) & (medians > 0)
        lowest[name] = float(medians[drawable].min()) if drawable.any() else 1.0
        found[name] = dict(zip(by_configuration, np.where(drawable, medians, None).tolist(), strict=True))  # type: ignore[call-overload]
    return {"x": x.tolist(), "traces": found, "lowest": lowest}
