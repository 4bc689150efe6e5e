"""The table that `table` gives."""

from collections.abc import Mapping
from typing import Any

from swarmsweep.analysis import targets
from swarmsweep.analysis.compare import compare
from swarmsweep.analysis.labels import Labels
from swarmsweep.analysis.main_table import main_table
from swarmsweep.analysis.requests import Outside, as_in_report
from swarmsweep.analysis.results import Results
from swarmsweep.analysis.table import Table
from swarmsweep.core.parameters import Parameter
from swarmsweep.core.validation import checked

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
