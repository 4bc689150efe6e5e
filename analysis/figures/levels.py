"""Figures that show every level of a factor: convergence, boxes, and the ECDF of running times."""

from collections.abc import Iterator
from itertools import cycle, product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from swarmsweep.analysis import protocol, targets, traces
from swarmsweep.analysis.compare import strata
from swarmsweep.analysis.figures.chart import (
    COLOURS,
    LABEL_LETTERS,
    MAX_PANELS,
    Chart,
    Figure,
    legend,
    log_scale,
    panels,
    wrapped,
)
from swarmsweep.analysis.labels import Labels
from swarmsweep.analysis.results import NAMED_ALONE, Results
from swarmsweep.core.errors import SwarmsweepError

DASHES = ("-", "--", ":", "-.")
MAX_LEVELS = len(COLOURS) * len(DASHES)
MAX_RUNS_READ = 200
MAX_BANDS = 8
LOG_RATIO = 20


class Layout:
    """A panel for each data set and setting of the other factors, and a style for each level."""

    def __init__(self, results: Results, by: str, metric: str, labels: Labels) -> None:
        runs = results.runs.dropna(subset=metric).reset_index(drop=True)
        self.runs, self.labels = runs.assign(given=strata(runs, results.factors, by, []), level=runs[by]), labels
        self.levels = labels.arranged(runs[by].drop_duplicates().sort_values())
        if len(self.levels) > MAX_LEVELS:
            raise SwarmsweepError(
                f"{by} has {len(self.levels):,} levels, and a figure can tell {MAX_LEVELS} apart. Select some with "
                "where."
            )
        looks = product(DASHES, COLOURS)
        self.styles: dict[str, dict[str, Any]] = {
            level: {"linestyle": dashes, "color": colour, "zorder": 3 - place / MAX_LEVELS}  # the first on top
            for place, (level, (dashes, colour)) in enumerate(zip(self.levels, looks, strict=False))
        }
        parts = list(self.runs.groupby(["dataset", "given"], observed=True))
        self._parts = parts[:MAX_PANELS]
        self.omission = f" Shown are the first {MAX_PANELS} of {len(parts)} panels." * (len(parts) > MAX_PANELS)

    def panels(self, x_label: str, y_label: str) -> tuple[Figure, Iterator[tuple[Axes, str, dict[str, pd.DataFrame]]]]:
        """With each panel's data set, and its runs by level."""
        titles = [self.labels.of(dataset) + f"\n{given}" * bool(given) for (dataset, given), _ in self._parts]
        figure, all_axes = panels(titles, x_label, y_label)
        return figure, (
            (axes, dataset, dict(list(runs.groupby("level", observed=True))))
            for axes, ((dataset, _), runs) in zip(all_axes, self._parts, strict=True)
        )

    def legend(self, figure: Figure) -> None:
        legend(figure, [(self.labels.of(level), style) for level, style in self.styles.items()])


def convergence(results: Results, by: str, metric: str, labels: Labels) -> Chart:
    stored = targets.with_traces(results, metric)
    layout = Layout(stored, by, metric, labels)
    banded = len(layout.levels) <= MAX_BANDS

    def draw() -> Figure:
        figure, parts = layout.panels("evaluations", stored.label_of(metric))
        for axes, dataset, by_level in parts:
            for level in labels.arranged(by_level):
                runs = by_level[level]
                x = traces.budgets(runs := runs.head(MAX_RUNS_READ))
                values = traces.sampled(stored.database, runs, stored.source_of(metric, dataset), x)
                low, median, high = traces.quartiles(values)
                axes.plot(x, median, label=labels.of(level), **layout.styles[level])
                if banded:
                    axes.fill_between(x, low, high, color=layout.styles[level]["color"], alpha=0.13, linewidth=0)
            log_scale(axes, "x")
            if axes.dataLim.y0 >= 0:
                log_scale(axes, "y")
        layout.legend(figure)
        return figure

    caption = (
        f"{stored.title_of(metric)} against the evaluations spent, by {by}: the median over runs"
        f"{', in a band between the quartiles' * banded}. {protocol.describe(stored)}{layout.omission}"
    )
    return Chart("convergence", "Convergence", caption, draw)


def box(results: Results, by: str, metric: str, labels: Labels) -> Chart:
    layout = Layout(results, by, metric, labels)

    def draw() -> Figure:
        figure, parts = layout.panels(results.label_of(metric), by * (by not in NAMED_ALONE))
        rows = figure.axes[0].get_gridspec().nrows  # type: ignore[union-attr]
        lines = 1 + max(wrapped(labels.of(level), LABEL_LETTERS).count("\n") for level in layout.levels)
        figure.set_figheight(max(figure.get_figheight(), 0.5 + rows * (0.6 + 0.14 * len(layout.levels) * lines)))
        for axes, _, by_level in parts:
            finite = np.concatenate([runs[metric][np.isfinite(runs[metric])] for runs in by_level.values()])
            log = (finite > 0).any() and finite.min() >= 0 and finite.max() > LOG_RATIO * finite[finite > 0].min()
            floor = finite[finite > 0].min() if log else -np.inf
            for place, (level, colour) in enumerate(zip(layout.levels, cycle(COLOURS), strict=False)):
                if level in by_level:
                    values = by_level[level][metric].to_numpy().clip(floor, finite.max(initial=-np.inf))
                    summary = dict(
                        zip(
                            ("whislo", "q1", "med", "q3", "whishi"),
                            np.percentile(values, [0, 25, 50, 75, 100]),
                            strict=True,
                        )
                    )
                    axes.bxp(
                        [summary],
                        [place],
                        widths=0.65,
                        orientation="horizontal",
                        showfliers=False,
                        patch_artist=True,
                        manage_ticks=False,
                        medianprops={"color": "black"},
                        boxprops={"facecolor": (colour, 0.6), "linewidth": 0.6},
                        whiskerprops={"linewidth": 0.6},
                        capprops={"linewidth": 0.6},
                    )
            first = axes.get_subplotspec().is_first_col()  # type: ignore[union-attr]
            axes.set_yticks(
                range(len(layout.levels)), [wrapped(labels.of(level), LABEL_LETTERS) * first for level in layout.levels]
            )
            axes.set_ylim(len(layout.levels) - 0.4, -0.6)
            if log:
                log_scale(axes, "x", 4)
                axes.set_title(f"{axes.get_title()} (log scale)")
            else:
                axes.locator_params("x", nbins=3)
        return figure

    caption = (
        f"{results.title_of(metric)} at the end of each run, by {by}. A box spans the quartiles, with the median in "
        "it, and whiskers reach the extremes. A value beyond an axis, such as 0 on a log scale, is drawn at its end. "
        f"{protocol.describe(results)}{layout.omission}"
    )
    return Chart("box", "Spread over runs", caption, draw)


def ecdf(results: Results, by: str, metric: str, labels: Labels, target: float | None) -> Chart:
    stored = targets.with_traces(results, metric)
    if target is None:
        if not (functions := targets.with_known_optimum(stored)):
            raise SwarmsweepError("The usual targets need a function whose optimum is known. Give a target.")
        stored = stored.select(functions)
    wanted = targets.USUAL_TARGETS if target is None else np.array([target])
    layout = Layout(stored, by, metric, labels)

    def draw() -> Figure:
        times, settings = targets.hitting_times(stored, metric, wanted), layout.runs.groupby("given", observed=True)
        figure, all_axes = panels(list(settings.groups)[:MAX_PANELS], "evaluations", "share of targets reached")
        for axes, (_, part) in zip(all_axes, settings, strict=False):
            for level, runs in part.groupby("level", observed=True):
                x = traces.budgets(runs, 400)
                each = (np.sort(times[own.index], axis=None) for _, own in runs.groupby("dataset", observed=True))
                shares = np.mean([own.searchsorted(x * (1 + 1e-9)) / len(own) for own in each], axis=0)
                axes.step(x, shares, where="post", label=labels.of(level), **layout.styles[level])
            axes.set_ylim(0, 1.01)
            log_scale(axes, "x")
        layout.legend(figure)
        return figure

    which = "51 targets from 100 down to 1e-8" if target is None else f"the target {target:g}"
    caption = (
        f"The share of pairs of a run and a target in which the {stored.label_of(metric)} has reached "
        f"the target, by {by}, over {which} on each {stored.noun} ({len(stored.datasets)} in all). "
        f"{protocol.describe(stored)}"
    )
    return Chart("ecdf", "Distribution of running times", caption, draw)
