"""Parallel coordinates."""

from typing import Any

import numpy as np
from matplotlib.collections import LineCollection

from swarmsweep.analysis.figures.chart import COLOURS, GREY, PAGE_INCHES, Chart, Figure, wrapped
from swarmsweep.analysis.parallel import Parallel
from swarmsweep.core.formatting import shortened

RASTER_ABOVE = 3000  # lines; more would make the vector files slow to open
MIN_TICK_GAP = 0.045


def _draw(plot: Parallel, colour: str) -> Figure:
    figure = Figure((PAGE_INCHES, 3.2), layout="constrained")
    axes = figure.add_subplot(xlim=(-0.55, len(plot.axes) - 0.85), ylim=(-0.03, 1.03))
    places = np.array([axis.places for axis in plot.axes]).T
    lines = np.dstack([np.broadcast_to(np.arange(len(plot.axes)), places.shape), places])
    faint = min(0.9, 8 / np.sqrt(len(lines)))
    layers: tuple[tuple[Any, dict[str, Any]], ...] = (
        (~plot.highlighted, {"colors": GREY, "linewidths": 0.6, "alpha": faint}),
        (plot.highlighted, {"colors": colour, "linewidths": 0.8, "alpha": min(0.9, 1.5 * faint)}),
        (plot.extreme, {"colors": "black", "linewidths": 0.9, "linestyles": "--"}),
    )
    for rows, style in layers:
        axes.add_collection(LineCollection(list(lines[rows]), rasterized=len(lines) > RASTER_ABOVE, **style))
    room = 100 // len(plot.axes)  # letters between two axes
    backing = {"facecolor": "white", "edgecolor": "none", "alpha": 0.85, "pad": 0.8}
    for x, axis in enumerate(plot.axes):
        axes.plot([x, x], [0, 1], color="black", linewidth=0.7)
        last = -1.0
        for place, text in axis.ticks:
            if place - last >= MIN_TICK_GAP:
                axes.annotate(
                    shortened(text, room),
                    (x, place),
                    (-4, 0),
                    textcoords="offset points",
                    ha="right",
                    va="center",
                    size=7,
                    bbox=backing,
                )
                last = place
    axes.set_xticks(range(len(plot.axes)), [wrapped(axis.label, room) for axis in plot.axes])
    axes.tick_params(length=0, labelsize=8)
    axes.set_yticks([])
    axes.spines[:].set_visible(False)
    return figure


def chart(plot: Parallel) -> Chart:
    title, colour = f"Parallel coordinates: the {plot.coloured} configurations", COLOURS[plot.coloured == "bottom"]
    return Chart(f"parallel-{plot.coloured}", title, plot.caption, lambda: _draw(plot, colour))
