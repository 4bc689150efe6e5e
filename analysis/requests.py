"""From the options of `compare`, `table` or `plot` to the results and the comparison that they ask for."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from swarmsweep.analysis.results import Results
from swarmsweep.study.comparisons import WHOLE_CONFIGURATION, ComparisonSpec, read_comparison, usual_metric
from swarmsweep.study.tune import TUNING

type Outside = pd.DataFrame | str | Path | None


def requested(results: Results, options: Mapping[str, Any], outside: Outside = None) -> tuple[Results, ComparisonSpec]:
    """None, like an empty selection, stands for an option's default."""
    given = {name: value for name, value in options.items() if value is not None}
    if outside is not None:
        from swarmsweep.analysis.outside import with_outside

        metric = results.measure(given.get("metric") or usual_metric(results.measures))
        results = with_outside(results, outside, given.get("by"), metric)
        given = {"test": "mann_whitney", "metric": metric} | given  # another program's seeds do not pair with ours
    return results, read_comparison(given, results.factors, results.datasets, results.measures, "compare")


def as_in_report(
    results: Results, options: Mapping[str, Any], outside: Outside = None
) -> tuple[Results, ComparisonSpec]:
    """Options that are not given come from the first declared comparison that fits, so that no exhibit disagrees."""
    given = {name: value for name, value in options.items() if value not in (None, {}, [], ())}
    fitting = (
        asdict(spec)
        for spec in results.declared_comparisons
        if all(str(given.get(key, own)).lower() == own for key, own in (("by", spec.by), ("metric", spec.metric)))
    )
    methods = [name for name in results.factors if name in ("algorithm", "variant")]
    methods = methods or [name for name in results.factors if name != TUNING] or results.factors
    by = methods if len(methods) == 1 else [WHOLE_CONFIGURATION]
    usual = next(fitting, {"by": by[0]} if results.factors or outside is None else {})
    if outside is not None:
        usual.pop("test", None)
    return requested(results, usual | given, outside)
