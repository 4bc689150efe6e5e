"""Compare: the tests, ranks and diagram for a factor and a measure."""

from flask import Blueprint, request
from flask.typing import ResponseReturnValue

from swarmsweep.analysis.compare import compare as compare_levels
from swarmsweep.analysis.comparison import sentences, tables
from swarmsweep.analysis.figures import ranks
from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.dashboard.context import chosen_results, number_argument, source
from swarmsweep.dashboard.rendering import Item, page
from swarmsweep.study.comparisons import CHOICES, read_comparison

pages = Blueprint("compare", __name__)


@pages.get("/compare")
def compare() -> ResponseReturnValue:
    results = chosen_results()
    given = {name: request.args.get(name) or None for name in ("metric", "test", "correction", "centre", "control")}
    by = request.args.get("by") or next(iter(results.factors), None)
    if by and by in results.runs and given["control"] not in results.levels(by):
        given["control"] = None  # it was a level of the factor chosen before
    options = given | {"by": by, "at_evaluations": number_argument("at_evaluations", 1, 10**12)}
    spec = read_comparison(options, results.factors, results.datasets, results.measures, "Compare")
    form = {"results": results, "spec": spec, "choices": CHOICES}
    try:
        comparison = source().kept("comparison", (results, spec), lambda: compare_levels(results, spec))
    except SwarmsweepError as error:
        return page("compare.html", [], sentences=[], notes=[str(error)], **form)
    items: list[Item] = [*filter(None, [ranks.chart(comparison)]), *reversed(tables(comparison))]
    return page("compare.html", items, sentences=sentences(comparison), notes=comparison.notes, **form)
