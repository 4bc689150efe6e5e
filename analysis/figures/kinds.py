"""Figures by name, for `plot` and the dashboard."""

from swarmsweep.analysis.compare import compare
from swarmsweep.analysis.figures import curves, parallel, ranks, response, stability
from swarmsweep.analysis.figures.chart import Chart
from swarmsweep.analysis.parallel import parallel as parallel_records
from swarmsweep.analysis.results import StoredResults
from swarmsweep.analysis.summaries import criterion
from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.core.validation import known_name
from swarmsweep.study.comparisons import read_comparison

KINDS = ("parallel", "errors", "diversity", "trace", "response", "stability", "ranks")


def chart_of(
    results: StoredResults,
    kind: str,
    metric: str | None = None,
    by: str | None = None,
    share: float = 0.2,
    best: bool = True,
) -> Chart:
    kind = known_name(kind, KINDS, "kind of figure", "plot")
    measure = results.measure(metric or criterion(results))
    if not 0 < share <= 1:
        raise SwarmsweepError(f"The share to highlight must be above 0 and at most 1, not {share:g}.")
    if kind == "parallel":
        return parallel.chart(parallel_records(results, measure, share, best), best)
    if kind == "errors":
        return curves.errors(results)
    if kind in ("diversity", "trace"):
        name = results.measure("diversity") if kind == "diversity" else measure
        return curves.per_seed(results, known_name(name, results.traced, "trace", "plot"))
    if kind == "stability":
        return stability.chart(results, measure)
    spec = read_comparison({"by": by, "metric": measure}, results.factors, results.datasets, results.measures, "plot")
    if kind == "response":
        return response.chart(results, measure, spec.by)
    if found := ranks.chart(compare(results, spec)):
        return found
    raise SwarmsweepError(
        f"A critical-difference diagram needs two data sets or more, at most {ranks.MAX_LEVELS} levels, "
        f"and at most {ranks.MAX_STRATA} settings of the other factors."
    )
