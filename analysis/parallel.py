"""Parallel coordinates as plain records: a line per data set and configuration, with each axis from 0 to 1."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from swarmsweep.analysis.results import UNORDERED, Results, as_number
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
    name: str  # with "%" at its end where each data set's own range runs from 0 to 100
    log: bool
    ticks: list[tuple[float, str]]
    places: Array  # of each line, from 0 to 1; NaN where it has no value
    values: Array  # of each line: numbers, with infinity for "none", or else names
    ends: tuple[float, float] | None = None  # the values at the places 0 and 1, if all between them can occur

    @property
    def label(self) -> str:
        return self.name.replace("%", " %") + " (log)" * self.log

    @property
    def named(self) -> bool:
        return self.values.dtype == object


@dataclass(frozen=True, eq=False)
class Parallel:
    axes: list[PlotAxis]
    rows: pd.DataFrame
    measure: str  # what ranks the lines
    highlighted: Array
    extreme: Array
    coloured: str  # "top", "bottom" or "selected"
    lines: str  # the caption's start
    colours: str  # and its end

    @property
    def caption(self) -> str:
        return f"{self.lines} {self.colours}"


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
        ticks = [(0.5, format_number(float(value), 3)) for value in finite]
        return PlotAxis(name, False, ticks, _spread(values, False), values)
    marks, ends = _round_marks(finite[0], finite[-1], log), (float(finite[0]), float(finite[-1]))
    places = _spread(np.array([*ends, *marks]), log)[2:]
    ticks = [(place, format_number(mark, 6)) for place, mark in zip(places.tolist(), marks, strict=True)]
    return PlotAxis(name, log, ticks, _spread(values, log), values, ends)


def _factor_axis(name: str, levels: pd.Series) -> PlotAxis:
    named = name in UNORDERED or any(as_number(level) is None for level in levels.cat.categories)
    levels = levels.cat.remove_unused_categories()
    names, codes = list(levels.cat.categories), levels.cat.codes.to_numpy()
    values = np.array(names, object) if named else np.array([as_number(level) for level in names], float)
    if not named and len(names) > MAX_TICKS:
        return _number_axis(name, values[codes])
    to_scale = not named and bool(np.isfinite(values).all())
    log = to_scale and wants_log(values)
    places = _spread(values if to_scale else np.arange(len(names), dtype=float), log)
    texts = names if named else [_short(level, 4) for level in names]
    return PlotAxis(name, log, list(zip(places.tolist(), texts, strict=True)), places[codes], values[codes])


def _measure_axis(name: str, rows: pd.DataFrame) -> PlotAxis:
    by_dataset = rows.groupby("dataset", observed=True)[name]
    if by_dataset.ngroups == 1:
        return _number_axis(name, rows[name].to_numpy())
    log = by_dataset.apply(lambda part: wants_log(part.to_numpy())).mean() > 0.5
    places = by_dataset.transform(lambda part: _spread(part.to_numpy(), log)).to_numpy()
    return PlotAxis(f"{name}%", False, [(0.0, "0"), (0.5, "50"), (1.0, "100")], places, 100 * places, (0, 100))


def parallel(results: Results, measure: str | None = None, share: float = 0.2, best: bool = True) -> Parallel:
    rows, measure = results.means, results.measure(measure or criterion(results))
    several = len(results.datasets) > 1
    factors = [name for name in results.factors if len(results.levels(name)) > 1]
    measures = [name for name in results.measures if name in (*SHOWN_MEASURES, measure)]
    axes = [_factor_axis(name, rows[name]) for name in ["dataset"] * (several and len(factors) < 2) + factors]
    axes += [_measure_axis(name, rows) for name in measures]
    lines = f"A line for each {results.noun} and configuration, through its factors and its means over runs."
    lines += (
        f" A measure runs from 0 to 100% of each {results.noun}'s own range, on a log scale if that is wide." * several
    )
    colours = (
        f"The {'best' if best else 'worst'} {share:.0%} by {results.label_of(measure)} are in colour, "
        f"and the very {'best' if best else 'worst'} on each {results.noun} is dashed."
    )
    highlighted, extreme = (in_share(results, measure, each, best).to_numpy() for each in (share, 0))
    rows = rows.assign(place=rank_in_dataset(results, measure))
    return Parallel(axes, rows, measure, highlighted, extreme, "top" if best else "bottom", lines, colours)


def _short(level: str, digits: int) -> str:
    """A Sobol level has twelve digits, which are too many to read."""
    return format_number(float(level), digits) if "." in level and len(level) > digits + 2 else level


def _cells(plot: Parallel, column: str) -> list[str]:
    values = plot.rows[column].astype(object).tolist()
    is_number = any(axis.name == column and not axis.named for axis in plot.axes)
    return [_short(each, 5) if is_number and isinstance(each, str) else format_number(each) for each in values]


def _for_json(values: Array) -> list[Any]:
    """JSON has neither infinity nor NaN."""
    return [
        None if each != each else str(each).replace("inf", "Infinity") if each in (np.inf, -np.inf) else each
        for each in values.tolist()
    ]


def for_browser(plot: Parallel) -> dict[str, Any]:
    """What parallel.js draws. Lines come in the order in which to list them."""
    columns = list(dict.fromkeys(["dataset", *(axis.name.removesuffix("%") for axis in plot.axes), "n"]))
    parts = {
        "at": zip(*(_for_json(axis.places.round(PLACE_DIGITS)) for axis in plot.axes), strict=True),
        "values": zip(*(_for_json(axis.values) for axis in plot.axes), strict=True),
        "cells": zip(*(_cells(plot, column) for column in columns), strict=True),
        "config": plot.rows["config_id"].tolist(),
        "highlighted": plot.highlighted.tolist(),
        "extreme": plot.extreme.tolist(),
    }
    lines = [dict(zip(parts, each, strict=True)) for each in zip(*parts.values(), strict=True)]
    places = plot.rows.groupby("dataset", observed=True)["place"].rank(ascending=plot.coloured != "bottom")
    keys = "name", "label", "ticks", "named", "ends", "log"
    return {
        "axes": [{key: getattr(axis, key) for key in keys} for axis in plot.axes],
        "columns": columns,
        "first": "worst" if plot.coloured == "bottom" else "best",
        "lines": [lines[index] for index in places.to_numpy().argsort(kind="stable")],
    }
