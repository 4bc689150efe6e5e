"""Figures of a search: the course of its races, which parameters matter, and how."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from swarmsweep.analysis import importance
from swarmsweep.analysis.figures.chart import COLOURS, MAX_PANELS, Chart, Figure, legend, log_scale, panels
from swarmsweep.analysis.figures.levels import DASHES
from swarmsweep.analysis.importance import Importance
from swarmsweep.analysis.parallel import wants_log
from swarmsweep.analysis.results import level_text
from swarmsweep.analysis.tuning import FLATTERED, RaceState
from swarmsweep.core.errors import SwarmsweepError

MAX_BARS, MAX_ABREAST = 6, 4
MAX_LINES = len(COLOURS) * len(DASHES)


def _omission(count: int, limit: int = MAX_PANELS) -> str:
    return f" Shown are the first {limit} of {count}." * (count > limit)


def race(races: Sequence[RaceState]) -> Chart:
    if not (races := [each for each in races if each.standings()]):
        raise SwarmsweepError("No race has finished a round. A study has races if it has a [tune] section.")
    datasets = list(dict.fromkeys(each.dataset for each in races))
    names = list(dict.fromkeys(each.stored.config_id for each in races))
    looks = ({"linestyle": dashes, "color": colour} for dashes, colour in product(DASHES, COLOURS))
    styles: dict[str, dict[str, Any]] = dict(zip(names, looks, strict=False))
    metrics = " or ".join(dict.fromkeys(name for each in races for name in each.metrics))

    def draw() -> Figure:
        figure, all_axes = panels(datasets[:MAX_PANELS], "runs spent", f"the leader's {metrics}")
        for dataset, axes in zip(datasets, all_axes, strict=False):
            for each in (each for each in races if each.dataset == dataset and each.stored.config_id in styles):
                runs, best = np.transpose([(standing.runs, standing.best) for standing in each.standings()])
                alpha = 1 if each.plan.fold is None else 0.3
                axes.plot(runs, best, marker="o", markersize=2.5, alpha=alpha, **styles[each.stored.config_id])
            axes.locator_params("x", integer=True, nbins=4)
            if 0 < 20 * axes.dataLim.y0 < axes.dataLim.y1:
                log_scale(axes, "y")
        if len(names) > 1:
            legend(figure, [(name.removeprefix("variant="), style) for name, style in styles.items()])
        return figure

    caption = (
        f"After each round of a race, the mean {metrics} of its best point so far, against the runs spent. Each round "
        f"adds new seeds, so a line can rise. {FLATTERED}"
        + " Faint lines are the races within folds." * any(each.plan.fold is not None for each in races)
        + _omission(len(datasets))
    )
    return Chart("race", "The course of the races", caption, draw)


def shares(found: Sequence[Importance]) -> Chart:
    def draw() -> Figure:
        titles = [f"{each.title}\nR² = {each.fit:.2f}" for each in found[:MAX_PANELS]]
        figure, all_axes = panels(titles, "share of the variance", "", min(len(titles), 2 if len(found) <= 8 else 3))
        for each, axes in zip(found, all_axes, strict=False):
            rows = each.shares()[:MAX_BARS]
            axes.barh(range(len(rows)), rows["share"], color=[COLOURS[0 if n == 1 else 5] for n in rows["order"]])
            axes.hlines(range(len(rows)), rows["low"], rows["high"], color="black", linewidth=0.8)
            axes.set_yticks(range(len(rows)), rows["effect"].replace(importance.REST, "three or more"))
            axes.set(xlim=(0, 1), ylim=(max(len(rows), 3) - 0.4, -0.6))
        return figure

    caption = (
        "The largest shares of the variance: of one parameter (dark), and of a pair beyond that (light), "
        f"with 95% intervals. {importance.caption(found)}{_omission(len(found))}"
    )
    return Chart("importance-shares", "Which parameters matter", caption, draw)


def dependence(found: Sequence[Importance]) -> Chart:
    every = [(each, *part) for each in found for part in zip(each.sample.dimensions, each.curves, strict=True)]
    columns = min(MAX_ABREAST, max(len(each.curves) for each in found))
    titles = [
        title for each in found for title in [each.title] * len(each.curves) + [""] * (-len(each.curves) % columns)
    ]

    def draw() -> Figure:
        metrics = " or ".join(dict.fromkeys(each.sample.metric for each in found))
        figure, all_axes = panels(titles[:MAX_PANELS], "", metrics, columns)
        for axes in all_axes:  # each case starts a row
            axes.set_visible(bool(axes.get_title()))
        for (each, dimension, (low, middle, high)), axes in zip(
            every, filter(lambda axes: axes.get_visible(), all_axes), strict=False
        ):
            if dimension.axis.ordered and not isinstance(dimension.values[0], str):
                axes.plot(x := np.array(dimension.values), middle, color=COLOURS[0])
                axes.fill_between(x, low, high, color=COLOURS[0], alpha=0.2, linewidth=0)
                if dimension.log or wants_log(x):
                    log_scale(axes, "x", 4)
            else:
                axes.errorbar(range(len(middle)), middle, [middle - low, high - middle], fmt="o", markersize=3)
                axes.set_xticks(range(len(middle)), map(level_text, dimension.values), rotation=20 * (len(middle) > 2))
                axes.margins(x=0.25)
            bottom, top = min(curve.min() for curve in each.curves), max(curve.max() for curve in each.curves)
            axes.set(xlabel=dimension.name, ylim=(bottom, top))  # so that a flat effect looks flat
            if each.log:
                log_scale(axes, "y")
        return figure

    caption = (
        "Partial dependence: the predicted measure against one parameter, averaged over the others, with a 95% band. "
        f"{importance.caption(found)}{' Further panels are left out: select a data set.' * (len(titles) > MAX_PANELS)}"
    )
    return Chart("dependence", "How each parameter acts", caption, draw)
