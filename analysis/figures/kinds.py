"""Figures by name, for `plot`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from swarmsweep.analysis.compare import at_equal_budgets, compare, strata
from swarmsweep.analysis.figures import curves, levels, parallel, ranks, response, stability, tuning
from swarmsweep.analysis.figures.chart import Chart
from swarmsweep.analysis.importance import importances
from swarmsweep.analysis.labels import Labels
from swarmsweep.analysis.parallel import parallel as parallel_records
from swarmsweep.analysis.requests import Outside, as_in_report
from swarmsweep.analysis.results import Results, StoredResults
from swarmsweep.analysis.summaries import criterion
from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.core.validation import known_name
from swarmsweep.study.comparisons import ComparisonSpec, read_comparison, usual_metric
from swarmsweep.study.resolve import BUDGETS
from swarmsweep.study.tune import TUNING


class Options(NamedTuple):
    metric: str | None = None
    by: str | None = None
    share: float = 0.2
    best: bool = True
    target: float | None = None
    order: Any = None
    labels: Any = None
    others: Outside = None

    def measure(self, results: Results) -> str:
        return results.measure(self.metric or criterion(results))

    def comparison(self, results: Results, metric: str | None = None) -> tuple[Results, ComparisonSpec, Labels]:
        results, spec = as_in_report(results, {"by": self.by, "metric": self.metric or metric}, self.others)
        if TUNING in spec.where:
            results = results.select(where={TUNING: spec.where[TUNING]})
        return results, spec, Labels.read(results, spec.by, self.order, self.labels)

    def of_levels(self, results: Results, traced: bool = False) -> tuple[Results, str, str, Labels]:
        declared = [spec.metric for spec in results.declared_comparisons[:1]]
        untraced = traced and any(not results.has_trace(name) or name == "rho_f" for name in declared)
        results, spec, labels = self.comparison(results, usual_metric(results.measures) if untraced else None)
        return results, spec.by, results.measure(spec.metric), labels


def _ranks(stored: StoredResults, options: Options) -> Chart:
    results, spec, labels = options.comparison(stored)
    if found := ranks.chart(compare(results, spec), labels):
        return found
    raise SwarmsweepError(
        f"A critical-difference diagram needs two data sets or more, at most {ranks.MAX_LEVELS} levels, "
        f"and at most {ranks.MAX_STRATA} settings of the other factors."
    )


def _box(stored: StoredResults, options: Options) -> Chart:
    """At the budgets that the table has."""
    results, spec, labels = options.comparison(stored)
    metric, runs = results.measure(spec.metric), results.runs
    if spec.equal_budgets and spec.by not in BUDGETS:
        runs = runs.assign(given=strata(runs, results.factors, spec.by, []), level=runs[spec.by])
        runs = at_equal_budgets(replace(results, runs=runs), metric, [])
    return levels.box(replace(results, runs=runs), spec.by, metric, labels)


def _response(results: StoredResults, options: Options) -> Chart:
    spec = read_comparison({"by": options.by}, results.factors, results.datasets, results.measures, "plot")
    return response.chart(results, options.measure(results), spec.by)


KINDS: dict[str, Callable[[StoredResults, Options], Chart]] = {
    "convergence": lambda results, o: levels.convergence(*o.of_levels(results, traced=True)),
    "box": _box,
    "ecdf": lambda results, o: levels.ecdf(*o.of_levels(results, traced=True), o.target),
    "ranks": _ranks,
    "parallel": lambda results, o: parallel.chart(parallel_records(results, o.metric, o.share, o.best)),
    "errors": lambda results, _: curves.errors(results),
    "diversity": lambda results, _: curves.per_seed(results, results.measure("diversity")),
    "trace": lambda results, o: curves.per_seed(results, o.measure(results)),
    "response": _response,
    "stability": lambda results, o: stability.chart(results, o.measure(results)),
    "race": lambda results, _: tuning.race(results.races),
    "importance": lambda results, o: tuning.shares(importances(results, o.metric)),
    "dependence": lambda results, o: tuning.dependence(importances(results, o.metric)),
}
_OF_LEVELS = ("convergence", "box", "ecdf", "ranks")
_TAKEN_BY = {"order": _OF_LEVELS, "labels": _OF_LEVELS, "others": ("box", "ranks"), "target": ("ecdf",)}


def chart_of(results: StoredResults, kind: str, **given: Any) -> Chart:
    kind = known_name(kind, KINDS, "kind of figure", "plot")
    options = Options(**{known_name(name, Options._fields, "option", "plot"): value for name, value in given.items()})
    if not 0 < options.share <= 1:
        raise SwarmsweepError(f"The share to highlight must be above 0 and at most 1, not {options.share:g}.")
    for name, kinds in _TAKEN_BY.items():
        if getattr(options, name) is not None and kind not in kinds:
            raise SwarmsweepError(f"The figure {kind} takes no {name}. These do: {', '.join(kinds)}.")
    return KINDS[kind](results, options)
