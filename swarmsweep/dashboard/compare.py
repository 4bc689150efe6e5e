"""Compare and Tuning: what the commands `compare`, `table`, `plot` and `importance` give."""

from flask import Blueprint, request
from flask.typing import ResponseReturnValue

from swarmsweep.analysis import exhibits, glossary
from swarmsweep.analysis.answer import AnsweredComparison
from swarmsweep.analysis.compare import compare as compare_levels
from swarmsweep.analysis.comparison import sentences, tables
from swarmsweep.analysis.figures import ranks
from swarmsweep.analysis.importance import importances
from swarmsweep.analysis.requests import as_in_report, requested
from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.dashboard.context import chosen_results, number_argument, source
from swarmsweep.dashboard.rendering import Item, page
from swarmsweep.study.comparisons import CHOICES

pages = Blueprint("compare", __name__)


@pages.get("/compare")
def compare() -> ResponseReturnValue:
    results = chosen_results()
    given = {name: request.args.get(name) or None for name in ("metric", "test", "correction", "centre", "control")}
    by = request.args.get("by") or None
    if by and by in results.runs and given["control"] not in results.levels(by):
        given["control"] = None  # it was a level of the factor chosen before
    options = given | {"by": by, "at_evaluations": number_argument("at_evaluations", 1, 10**12)}
    # The form names every option, so only a bare address takes those of the study's declared comparison.
    _, spec = (requested if "test" in request.args else as_in_report)(results, options)
    form = {"results": results, "spec": spec, "choices": CHOICES}

    def made() -> tuple[AnsweredComparison, list[Item]]:
        comparison = compare_levels(results, spec)
        ranked = filter(None, [ranks.chart(comparison)])
        return comparison, [*exhibits.of_levels(results, comparison), *ranked, *tables(comparison)]

    try:
        comparison, items = source().kept("comparison", (results, spec), made)
    except SwarmsweepError as error:
        return page("compare.html", [], notes=[str(error)], **form)
    found, said = comparison.answer, sentences(comparison)
    terms = glossary.explained([str(found), spec.metric], glossary.meanings(results))
    return page("compare.html", items, answer=found, terms=terms, sentences=said, notes=comparison.notes, **form)


@pages.get("/tuning")
def tuning() -> ResponseReturnValue:
    results = chosen_results()

    def made() -> tuple[list[Item], list[str]]:
        try:
            return exhibits.of_search(results, importances(results)), []
        except SwarmsweepError as error:
            return exhibits.of_search(results, []), [str(error)]

    items, notes = source().kept("tuning", results, made)
    return page("tuning.html", items, notes=[*results.notes, *notes])
