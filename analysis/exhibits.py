"""The tables and figures that the command line, the report and the dashboard share."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from swarmsweep.analysis import importance, targets, tuning
from swarmsweep.analysis.compare import compare
from swarmsweep.analysis.comparison import Comparison
from swarmsweep.analysis.importance import Importance
from swarmsweep.analysis.labels import Labels
from swarmsweep.analysis.main_table import main_table
from swarmsweep.analysis.requests import Outside, as_in_report
from swarmsweep.analysis.results import Results, StoredResults
from swarmsweep.analysis.table import Table
from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.core.parameters import Parameter
from swarmsweep.core.validation import checked

if TYPE_CHECKING:
    from swarmsweep.analysis.figures.chart import Chart

MAX_LEVELS_SHOWN = 14

_TARGET = Parameter("target", float, None, least=-1e30, most=1e30)


def table_of(
    results: Results, options: Mapping[str, Any], order: Any, labels: Any, others: Outside, target: float | None
) -> tuple[Table, list[str]]:
    """The main table or, for a target, the table of running times; and the notes that go with it."""
    results, spec = as_in_report(results, options, others)
    shown = Labels.read(results, spec.by, order, labels)
    if target is None:
        comparison = compare(results, spec)
        return main_table(results, comparison, shown), comparison.notes
    results = results.select(spec.datasets or results.functions, spec.where)
    metric, value = results.measure(spec.metric), checked(_TARGET, target, "target")
    return targets.table(results, spec.by, metric, value, shown), results.notes


def of_levels(results: StoredResults, comparison: Comparison) -> list[Table | Chart]:
    """Those that show every level of a comparison, if it has few enough."""
    from swarmsweep.analysis.figures import levels  # `table` needs no matplotlib

    if comparison.runs["level"].nunique() > MAX_LEVELS_SHOWN:
        return []
    by, metric, labels = comparison.spec.by, comparison.spec.metric, Labels()
    chosen = results.select(comparison.spec.datasets, comparison.spec.where)
    items: list[Table | Chart] = [levels.box(replace(results, runs=comparison.runs), by, metric, labels)]
    with suppress(SwarmsweepError):  # too large
        items.insert(0, main_table(results, comparison, labels))
    with suppress(SwarmsweepError):  # not traced
        items.append(levels.convergence(chosen, by, metric, labels))
    if functions := targets.with_known_optimum(chosen):
        items.append(levels.ecdf(chosen, by, "e_t", labels, None))
        items.append(targets.table(chosen.select(functions), by, "e_t", targets.FINAL_TARGET, labels))
    return items


def of_search(results: StoredResults, found: Sequence[Importance]) -> list[Table | Chart]:
    """A tuned study's races, and which parameters matter."""
    from swarmsweep.analysis.figures import tuning as figures

    races, items = results.races, list["Table | Chart | None"]()
    if races:
        items += [tuning.winners_table(races), tuning.progress_table(races)]
    if rounds := tuning.rounds_table(races):
        items += [figures.race(races), rounds]
    if found:
        items += [figures.shares(found), figures.dependence(found), importance.table(found)]
    return list(filter(None, items))
