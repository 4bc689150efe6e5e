"""A measure against a parameter."""

from typing import Any

import numpy as np

from swarmsweep.analysis.figures.chart import (
    COLOURS,
    LABEL_LETTERS,
    MAX_PANELS,
    Chart,
    Figure,
    legend,
    log_scale,
    panels,
)
from swarmsweep.analysis.parallel import wants_log
from swarmsweep.analysis.results import CELL, Results, as_number
from swarmsweep.analysis.traces import quartiles
from swarmsweep.core.formatting import shortened

MAX_LEVELS_JOINED = 16
MARKERS = "osD^vPX"


def _draw(results: Results, measure: str, factor: str) -> Figure:
    runs = results.runs.dropna(subset=measure)
    datasets = list(runs["dataset"].unique())[:MAX_PANELS]
    figure, all_axes = panels(datasets, factor, measure)
    levels = results.levels(factor)
    if len(levels) >= 5 and None in map(as_number, levels):  # room for upright names
        figure.set_figheight(figure.get_figheight() * (1 + min(LABEL_LETTERS, max(map(len, levels))) / 30))
    x = np.array([as_number(level) for level in levels], float)
    numeric = factor != "variant" and bool(np.isfinite(x).all())
    places = dict(zip(levels, x if numeric else np.arange(len(levels), dtype=float), strict=True))

    # Each setting of the other factors is a series of its own, while there are few enough to tell apart.
    others = [name for name in results.factors if name != factor and len(results.levels(name)) > 1]
    cells = results.means.set_index(CELL)
    cells["series"] = [" ".join(map("{}={}".format, others, row, strict=True)) for row in cells[others].to_numpy()]
    series = list(cells["series"].unique())
    joined = len(series) <= len(COLOURS) and len(levels) <= MAX_LEVELS_JOINED
    spreads = runs.groupby(CELL, observed=True)[measure].apply(lambda values: quartiles(values.to_numpy()))
    cells = cells.join(spreads.rename("spread"), how="inner").sort_values(factor).reset_index()

    for dataset, axes in zip(datasets, all_axes, strict=True):
        own = cells[cells["dataset"] == dataset]
        for index, name in enumerate(series if joined else [None]):
            part = own[own["series"] == name] if joined else own
            at = np.array([places[level] for level in part[factor]])
            low, median, high = np.array(part["spread"].tolist()).reshape(-1, 3).T
            if joined:
                at = at + (0 if numeric else 0.12 * (index - (len(series) - 1) / 2))
                axes.vlines(at, low, high, color=COLOURS[index], linewidth=0.8)
            style = "-" if joined and numeric else ""
            axes.plot(at, median, MARKERS[index] + style, color=COLOURS[index], markersize=3 if joined else 2)
        if not numeric:
            tilt: dict[str, Any] = (
                {"rotation": 35 if len(levels) < 5 else 90, "ha": "right", "rotation_mode": "anchor"}
                if len("".join(levels)) > 16
                else {}
            )
            axes.set_xticks(range(len(levels)), [shortened(level, LABEL_LETTERS) for level in levels], **tilt)
            axes.set_xlim(-0.5, len(levels) - 0.5)
        elif wants_log(x):
            log_scale(axes, "x")
        medians = np.array([spread[1] for spread in own["spread"]])
        if medians.min() > 0 and medians.max() > 20 * medians.min():
            log_scale(axes, "y")
    if joined and others:
        legend(
            figure, [(name, {"color": c, "marker": m}) for name, c, m in zip(series, COLOURS, MARKERS, strict=False)]
        )
    return figure


def chart(results: Results, measure: str, factor: str) -> Chart:
    caption = (
        f"{results.title_of(measure)} against {factor}. Each point is one configuration's median over runs. "
        "A bar, where drawn, spans the quartiles."
    )
    return Chart(
        f"{measure}-against-{factor}", f"{measure} against {factor}", caption, lambda: _draw(results, measure, factor)
    )
