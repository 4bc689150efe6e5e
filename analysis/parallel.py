"""Parallel coordinates as plain records: a line per data set and configuration, with each axis from 0 to 1."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from swarmsweep.analysis.results import Results, as_number
from swarmsweep.analysis.summaries import criterion, in_share, rank_in_dataset
from swarmsweep.core.arrays import Array
from swarmsweep.core.formatting import format_number

SHOWN_MEASURES = ("e_t", "e_g", "e_v", "rho_f", "diversity")
LOG_RATIO = 20
MAX_TICKS = 12
MAX_LINES_TO_BRUSH = 20_000
PLACE_DIGITS = 4


@dataclass(frozen=True, eq=False)
class PlotAxis:
    name: str
    log: bool
    ticks: list[tuple[float, str]]
    places: Array  # of each line; NaN where it has no value

    @property
    def label(self) -> str:
        return f"{self.name} (log)" if self.log else self.name


@dataclass(frozen=True, eq=False)
class Parallel:
    axes: list[PlotAxis]
    rows: pd.DataFrame
    measure: str  # what ranks the lines
    highlighted: Array
    extreme: Array
    caption: str


def wants_log(values: Array) -> bool:
    """Whether positive values span a wide range, and lie more evenly on a log axis."""
    values = values[np.isfinite(values)]
    if len(values) < 3 or values.min() <= 0 or values.max() < LOG_RATIO * values.min():
        return False
    return bool(abs(np.median(_spread(values, True)) - 0.5) < abs(np.median(_spread(values, False)) - 0.5))


def _spread(values: Array, log: bool) -> Array:
    """Onto [0, 1] by the finite values' range. Infinity lands on its end."""
    with np.errstate(divide="ignore"):
        values = np.log(values) if log else values
    finite = values[np.isfinite(values)]
    low, high = (finite.min(), finite.max()) if len(finite) else (0, 0)
    return np.clip((values - low) / (high - low) if high > low else values - low + 0.5, 0, 1)


def _round_marks(low: float, high: float, log: bool) -> list[float]:
    from matplotlib.ticker import LogLocator, MaxNLocator

    locator = (
        LogLocator(subs=(1,) if high > 1000 * low else (1, 3), numticks=9) if log else MaxNLocator(6, steps=[1, 2, 5])
    )
    return [float(mark) for mark in locator.tick_values(low, high) if low <= mark <= high]


def _number_axis(name: str, values: Array) -> PlotAxis:
    log, finite = wants_log(np.unique(values)), np.unique(values[np.isfinite(values)])
    if len(finite) < 2:
        return PlotAxis(
            name, False, [(0.5, format_number(float(value), 3)) for value in finite], _spread(values, False)
        )
    marks = _round_marks(finite[0], finite[-1], log)
    places = _spread(np.array([finite[0], finite[-1], *marks]), log)[2:]
    ticks = [(place, format_number(mark, 6)) for place, mark in zip(places.tolist(), marks, strict=True)]
    return PlotAxis(name, log, ticks, _spread(values, log))


def _factor_axis(name: str, levels: pd.Series) -> PlotAxis:
    levels = levels.cat.remove_unused_categories()
    names, codes = list(levels.cat.categories), levels.cat.codes.to_numpy()
    values = np.array([as_number(level) for level in names], float)
    numeric = name not in ("dataset", "variant") and bool(np.isfinite(values).all())
    if numeric and len(names) > MAX_TICKS:
        return _number_axis(name, values[codes])
    log = numeric and wants_log(values)
    places = _spread(values if numeric else np.arange(len(names), dtype=float), log)
    return PlotAxis(name, log, list(zip(places.tolist(), names, strict=True)), places[codes])


def _measure_axis(name: str, rows: pd.DataFrame) -> PlotAxis:
    by_dataset = rows.groupby("dataset", observed=True)[name]
    if by_dataset.ngroups == 1:
        return _number_axis(name, rows[name].to_numpy())
    log = by_dataset.apply(lambda part: wants_log(part.to_numpy())).mean() > 0.5
    places = by_dataset.transform(lambda part: _spread(part.to_numpy(), log)).to_numpy()
    return PlotAxis(name, bool(log), [(0.0, "min"), (1.0, "max")], places)


def parallel(results: Results, measure: str | None = None, share: float = 0.2, best: bool = True) -> Parallel:
    rows, measure = results.means, results.measure(measure or criterion(results))
    several = len(results.datasets) > 1
    factors = [name for name in results.factors if len(results.levels(name)) > 1]
    measures = [name for name in results.measures if name in (*SHOWN_MEASURES, measure)]
    axes = [_factor_axis(name, rows[name]) for name in ["dataset"] * (several and len(factors) < 2) + factors]
    axes += [_measure_axis(name, rows) for name in measures]
    caption = (
        "A line for each data set and configuration, through its means over seeds. "
        + "Measures are scaled to each data set's own range. " * several
        + f"The {'top' if best else 'bottom'} {share:.0%} by {measure} are in colour, "
        f"and each data set's {'best' if best else 'worst'} is dashed."
    )
    highlighted, extreme = (in_share(results, measure, each, best).to_numpy() for each in (share, 0))
    return Parallel(axes, rows.assign(place=rank_in_dataset(results, measure)), measure, highlighted, extreme, caption)


def _cell_text(cell: Any) -> str:
    """A Sobol level has twelve digits, which are too many to read."""
    is_long_level = isinstance(cell, str) and "." in cell and len(cell) > 7 and as_number(cell) is not None
    return format_number(float(cell), 5) if is_long_level else format_number(cell)


def for_browser(plot: Parallel) -> dict[str, Any]:
    """What parallel.js draws."""
    columns = list(dict.fromkeys(["dataset", *(axis.name for axis in plot.axes), "n"]))
    places = np.array([axis.places for axis in plot.axes]).T.round(PLACE_DIGITS)
    return {
        "axes": [{"name": axis.name, "label": axis.label, "ticks": axis.ticks} for axis in plot.axes],
        "columns": columns,
        "lines": [
            {
                "at": [None if np.isnan(place) else place for place in at],
                "cells": [_cell_text(cell) for cell in cells],
                "config": config_id,
                "place": None if np.isnan(place) else place,
                "highlighted": highlighted,
                "extreme": extreme,
            }
            for at, cells, config_id, place, highlighted, extreme in zip(
                places.tolist(),
                plot.rows[columns].astype(object).to_numpy().tolist(),
                plot.rows["config_id"].tolist(),
                plot.rows["place"].tolist(),
                plot.highlighted.tolist(),
                plot.extreme.tolist(),
                strict=True,
            )
        ],
    }
