"""Traces over the course of training."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from swarmsweep.analysis import traces
from swarmsweep.analysis.figures.chart import COLOURS, MAX_PANELS, Chart, Figure, legend, log_scale, panels
from swarmsweep.analysis.results import StoredResults
from swarmsweep.analysis.summaries import criterion, rank_in_dataset
from swarmsweep.core.arrays import Array
from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.core.formatting import join_names
from swarmsweep.core.measures import SQUARED_TARGET_UNITS

MAX_CONFIGURATIONS = 6
MAX_SEEDS = 200
MAX_SEED_LINES = 50

Reader = Callable[[str], Array]


def featured(results: StoredResults) -> tuple[dict[str, pd.DataFrame], str]:
    """The few configurations that a panel can show, by label, and a sentence on how they were chosen."""
    means, configurations = results.means, results.levels("config_id")
    if len(configurations) <= MAX_CONFIGURATIONS:
        return {name: means[means["config_id"] == name] for name in configurations}, ""
    measure = criterion(results)
    place = rank_in_dataset(results, measure)
    last = place.groupby(means["dataset"], observed=True).transform("max")
    picks = {"best": place == 1, "middle": place == (last + 1) // 2, "worst": place == last}
    how = f" Shown: each data set's best, middle and worst configuration by mean {results.label_of(measure)}."
    return {f"{word} configuration": means[rows] for word, rows in picks.items()}, how


def _over_training(
    results: StoredResults,
    y_label: str,
    draw: Callable[[Axes, Array, Reader, str], None],
    more_entries: list[tuple[str, dict[str, Any]]],
    log: bool = True,
) -> Figure:
    datasets, (chosen, _) = results.datasets[:MAX_PANELS], featured(results)
    figure, all_axes = panels(datasets, "evaluations", y_label)
    by_cell = results.runs.groupby(["dataset", "config_id"], observed=True)
    for dataset, axes in zip(datasets, all_axes, strict=True):
        for cells, colour in zip(chosen.values(), COLOURS, strict=False):
            for config_id in cells.loc[cells["dataset"] == dataset, "config_id"]:
                runs = by_cell.get_group((dataset, config_id)).head(MAX_SEEDS)
                x = traces.budgets(runs)

                def read(name: str, runs: pd.DataFrame = runs, x: Array = x) -> Array:
                    return traces.sampled(results.database, runs, name, x)

                draw(axes, x, read, colour)
        log_scale(axes, "x")
        if log:
            log_scale(axes, "y")
    drawn = {line.get_color() for axes in all_axes for line in axes.lines}
    entries = [(label, {"color": colour}) for label, colour in zip(chosen, COLOURS, strict=False) if colour in drawn]
    if entries := (entries if len(chosen) > 1 else []) + more_entries:
        legend(figure, entries)
    return figure


def errors(results: StoredResults) -> Chart:
    styles = {name: style for name, style in {"e_g": "-", "e_t": "--"}.items() if name in results.measures}

    def draw(axes: Axes, x: Array, read: Reader, colour: str) -> None:
        for name, style in styles.items():
            low, median, high = traces.quartiles(read(name))
            axes.fill_between(x, low, high, color=colour, alpha=0.14, linewidth=0)
            axes.plot(x, median, style, color=colour)

    entries = [(name, {"color": "black", "linestyle": style}) for name, style in styles.items()]
    caption = (
        f"{' and '.join(f'{results.label_of(name)} ({name})' for name in styles).capitalize()} against the evaluations "
        f"spent: the median over runs, in a band between the quartiles.{featured(results)[1]}"
    )
    return Chart(
        "errors",
        "Training and generalisation error",
        caption,
        lambda: _over_training(results, "error" if results.functions else "mean squared error", draw, entries),
    )


def per_seed(results: StoredResults, name: str) -> Chart:
    """Diversity on a log scale, or another traced measure on a linear one."""
    if name not in results.traced:
        raise SwarmsweepError(f"{name} has no trace. These have one: {join_names(results.traced)}.")
    log = name == "diversity"

    def draw(axes: Axes, x: Array, read: Reader, colour: str) -> None:
        values = read(name)
        drawable = np.where(np.isfinite(values) & ((values > 0) | (not log)), values, np.nan)[:MAX_SEED_LINES]
        if not np.isnan(drawable).all():
            lines = [np.column_stack([x, row]) for row in drawable]
            axes.add_collection(LineCollection(lines, colors=colour, linewidths=0.3, alpha=0.25))
            axes.plot(x, traces.quartiles(values)[1], color=colour, linewidth=1.5, zorder=3)

    caption = (
        f"{results.title_of(name)} against the evaluations spent: a thin line for each run (at most {MAX_SEED_LINES}), "
        f"and their median.{featured(results)[1]}"
    )
    return Chart(
        name, f"{name.capitalize()} over training", caption, lambda: _over_training(results, name, draw, [], log)
    )


def every_trace(results: StoredResults) -> list[Chart]:
    """The errors first, then each other traced measure."""
    return [
        *([errors(results)] if "e_g" in results.measures or len(results.levels("config_id")) == 1 else []),
        *(per_seed(results, name) for name in results.traced if results.declared[name].unit != SQUARED_TARGET_UNITS),
    ]
