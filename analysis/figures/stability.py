"""Where configurations lie among inertia and the acceleration coefficients, with the bounds of stability."""

import numpy as np
import pandas as pd

from swarmsweep.analysis.figures.chart import PAGE_INCHES, Chart, Figure, legend
from swarmsweep.analysis.results import CELL, StoredResults
from swarmsweep.analysis.summaries import rank_in_dataset
from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.core.measures import Measure

CONTROLS = ["inertia", "c1", "c2"]


def _draw(points: pd.DataFrame, measure: Measure) -> Figure:
    figure = Figure((PAGE_INCHES, 3.3), layout="constrained")
    left, right = figure.subplots(1, 2, sharey=True)
    style = {"c": points["rank"], "cmap": "viridis", "s": 24, "edgecolors": "black", "linewidths": 0.3, "zorder": 3}
    left.scatter(points["c2"], points["inertia"], **style)
    dots = right.scatter(points["c1"] + points["c2"], points["inertia"], **style)
    left.set(xlabel="c2", ylabel="inertia")
    right.set(xlabel="c1 + c2")

    w = np.linspace(max(-1, min(0, points["inertia"].min())), 1, 200)
    bounds = {
        "Poli: c1 + c2 < 24(1 - w²)/(7 - 5w)": (24 * (1 - w**2) / (7 - 5 * w), "-"),
        "Van den Bergh: w > (c1 + c2)/2 - 1": (2 * (w + 1), "--"),
    }
    for limit, dashes in bounds.values():
        right.plot(limit, w, dashes, color="black", linewidth=0.9)
    figure.colorbar(dots, ax=right, label=f"average rank by {measure.name} (1 is {measure.best})")
    legend(figure, [(label, {"color": "black", "linestyle": dashes}) for label, (_, dashes) in bounds.items()])
    return figure


def chart(results: StoredResults, measure: str) -> Chart:
    controls = [(c.dataset, c.config_id, *map(c.settings.get, CONTROLS)) for c in results.cells]
    ranked = results.means[CELL].assign(rank=rank_in_dataset(results, measure, "average"))
    points = ranked.merge(pd.DataFrame(controls, columns=[*CELL, *CONTROLS])).dropna()
    if points.empty:
        raise SwarmsweepError("No run here has inertia, c1 and c2.")
    points = points.groupby(["config_id", *CONTROLS], observed=True)["rank"].mean().reset_index()
    caption = (
        f"A point for each configuration, coloured by its rank in mean {measure}, averaged over the data sets. "
        "Each bound calls the swarms to its left stable."
    )
    return Chart(
        "stability",
        "Inertia against the acceleration coefficients",
        caption,
        lambda: _draw(points, results.declared[measure]),
    )
