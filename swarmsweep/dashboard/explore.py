"""Explore: from a study's configurations down to one run."""

from dataclasses import replace

from flask import Blueprint, request
from flask.typing import ResponseReturnValue

from swarmsweep.analysis import details, glossary, selection
from swarmsweep.analysis.figures import curves
from swarmsweep.analysis.figures import parallel as parallel_figure
from swarmsweep.analysis.parallel import MAX_LINES_TO_BRUSH, Parallel, for_browser, parallel
from swarmsweep.analysis.results import StoredResults, as_number
from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.dashboard.context import chosen_results, number_argument, source
from swarmsweep.dashboard.rendering import Item, page

pages = Blueprint("explore", __name__)

_OPEN_ENDS = ("from", "-inf"), ("to", "inf")


def _narrowed(whole: StoredResults) -> StoredResults:
    dataset, config_id = request.args.get("dataset"), request.args.get("config")
    return whole.select([dataset] if dataset else (), {"config_id": config_id} if config_id else {})


def _best() -> bool:
    return request.args.get("end") != "bottom"


def _plot(results: StoredResults) -> Parallel:
    if len(results.means) > MAX_LINES_TO_BRUSH:
        raise SwarmsweepError(
            f"This would be {len(results.means):,} lines; the limit is {MAX_LINES_TO_BRUSH:,}. Choose one data set."
        )
    metric = request.args.get("metric")
    share = (number_argument("share", 1, 100) or 20) / 100
    return parallel(results, metric if metric in results.measures else None, share, _best())


def _brushes() -> dict[str, selection.Brush]:
    """From `from.AXIS` and `to.AXIS`, or from `in.AXIS` once for each name."""
    brushes: dict[str, selection.Brush] = {}
    for kind, _, axis in (key.partition(".") for key in request.args):
        if kind == "in":
            brushes[axis] = frozenset(request.args.getlist(f"in.{axis}"))
        elif kind in ("from", "to"):
            low, high = (as_number(request.args.get(f"{end}.{axis}") or default) for end, default in _OPEN_ENDS)
            if low is None or high is None:
                raise SwarmsweepError(f"In this address, from.{axis} and to.{axis} must be numbers, or none.")
            brushes[axis] = low, high
    return brushes


@pages.get("/explore")
def explore() -> ResponseReturnValue:
    whole = chosen_results()
    results = _narrowed(whole)
    plot, _ = _plot(results), _brushes()  # a broken address is explained here, and not in a part of the page
    data = for_browser(plot) | {
        "datasets": results.datasets,
        "traces": selection.curve_units(results),
    }
    terms = glossary.explained([*data["columns"], *data["traces"]], glossary.meanings(results))
    return page("explore.html", [], whole=whole, results=results, plot=plot, data=data, terms=terms)


@pages.get("/selection")
def selected() -> ResponseReturnValue:
    """The part of Explore that follows the brushes."""
    results = _narrowed(chosen_results())
    plot = _plot(results)
    chosen = selection.brushed(plot, _brushes())
    items: list[Item] = [
        parallel_figure.chart(selection.marked(plot, chosen)),
        *selection.tables(results, plot, chosen),
    ]
    if chosen.any():
        within = selection.runs_of(results, plot, chosen)
        items += curves.every_trace(within)[:2]
    return page("selection.html", items)


@pages.get("/curves")
def median_curves() -> ResponseReturnValue:
    whole = chosen_results()
    results = _narrowed(whole)
    state = (whole.study.source, *results.runs["run_id"])
    return source().kept((whole.study.id, *results.datasets), state, lambda: selection.median_curves(results))


@pages.get("/configuration")
def configuration() -> ResponseReturnValue:
    results = _narrowed(chosen_results())
    if len(results.means) > 1:
        raise SwarmsweepError("Choose a configuration on the Explore page.")
    charts = curves.every_trace(results)
    return page("configuration.html", [*charts, details.seeds(results)], results=results, cell=results.means.iloc[0])


@pages.get("/run")
def run() -> ResponseReturnValue:
    results = _narrowed(chosen_results())
    results = replace(results, runs=results.runs[results.runs["run_id"] == request.args.get("run")].head(1))
    if results.runs.empty:
        raise SwarmsweepError("This study has no finished run with that id.")
    charts = curves.every_trace(results)
    items: list[Item] = [
        *(replace(chart, caption="This run, against the evaluations spent.") for chart in charts),
        *details.of_run(results),
    ]
    return page("run.html", items, results=results, run=results.runs.iloc[0])
