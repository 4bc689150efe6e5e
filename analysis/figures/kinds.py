"""Figures by name, for `plot` and the dashboard."""

from collections.abc import Callable
from typing import NamedTuple

from swarmsweep.analysis.compare import compare
from swarmsweep.analysis.figures import curves, parallel, ranks, response, stability
from swarmsweep.analysis.figures.chart import Chart
from swarmsweep.analysis.parallel import parallel as parallel_records
from swarmsweep.analysis.results import StoredResults
from swarmsweep.analysis.summaries import criterion
from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.core.validation import known_name
from swarmsweep.study.comparisons import ComparisonSpec, read_comparison


class Options(NamedTuple):
    measure: str
    by: str | None
    share: float
    best: bool

    def comparison(self, results: StoredResults) -> ComparisonSpec:
        given = {"by": self.by, "metric": self.measure}
        return read_comparison(given, results.factors, results.datasets, results.measures, "plot")


def _ranks(results: StoredResults, options: Options) -> Chart:
    spec = options.comparison(results)
    declared = (each for each in results.declared_comparisons if (each.by, each.metric) == (spec.by, spec.metric))
    if found := ranks.chart(compare(results, next(declared, spec))):
        return found
    raise SwarmsweepError(
        f"A critical-difference diagram needs two data sets or more, at most {ranks.MAX_LEVELS} levels, "
        f"and at most {ranks.MAX_STRATA} settings of the other factors."
    )


KINDS: dict[str, Callable[[StoredResults, Options], Chart]] = {
    "parallel": lambda results, o: parallel.chart(parallel_records(results, o.measure, o.share, o.best), o.best),
    "errors": lambda results, _: curves.errors(results),
    "diversity": lambda results, _: curves.per_seed(results, results.measure("diversity")),
    "trace": lambda results, o: curves.per_seed(results, o.measure),
    "response": lambda results, o: response.chart(results, o.measure, o.comparison(results).by),
    "stability": lambda results, o: stability.chart(results, o.measure),
    "ranks": _ranks,
}


def chart_of(
    results: StoredResults,
    kind: str,
    metric: str | None = None,
    by: str | None = None,
    share: float = 0.2,
    best: bool = True,
) -> Chart:
    draw = KINDS[known_name(kind, KINDS, "kind of figure", "plot")]
    if not 0 < share <= 1:
        raise SwarmsweepError(f"The share to highlight must be above 0 and at most 1, not {share:g}.")
    return draw(results, Options(results.measure(metric or criterion(results)), by, share, best))
