"""Compare: the tests, ranks and diagram for a factor and a measure."""

from flask import Blueprint, request
from flask.typing import ResponseReturnValue

from swarmsweep.analysis import telling
from swarmsweep.analysis.compare import compare as compare_levels
from swarmsweep.analysis.figures import ranks
from swarmsweep.dashboard.context import chosen_results, number_argument, source
from swarmsweep.dashboard.exhibits import Exhibit, page
from swarmsweep.study.errors import SwarmsweepError
from swarmsweep.study.questions import CHOICES, read_question

pages = Blueprint("compare", __name__)


@pages.get("/compare")
def compare() -> ResponseReturnValue:
    results = chosen_results()
    given = {name: request.args.get(name) or None for name in ("metric", "test", "correction", "centre", "control")}
    by = request.args.get("by") or next(iter(results.factors), None)
    if by and by in results.runs and given["control"] not in results.levels(by):
        given["control"] = None  # it was a level of the factor chosen before
    options = given | {"by": by, "at_evaluations": number_argument("at_evaluations", 1, 10**12)}
    question = read_question(options, results.factors, results.datasets, results.measures, "Compare")
    form = {"results": results, "question": question, "choices": CHOICES}
    try:
        comparison = source().kept("comparison", (results, question), lambda: compare_levels(results, question))
    except SwarmsweepError as error:
        return page("compare.html", [], sentences=[], notes=[str(error)], **form)
    items: list[Exhibit] = [*filter(None, [ranks.chart(comparison)]), *reversed(telling.tables(comparison))]
    return page("compare.html", items, sentences=telling.sentences(comparison), notes=comparison.notes, **form)
