"""A comparison to make: from the command line, from Python, or declared in a study file as [[compare]]."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.core.parameters import Parameter
from swarmsweep.core.registry import registry
from swarmsweep.core.validation import checked, filled_list, known_name, table
from swarmsweep.study.notebook_code import is_code, reference
from swarmsweep.study.tune import TUNED, TUNING

WHOLE_CONFIGURATION = "config_id"
EITHER_ERROR = "error"  # in a study of both: e_g on data sets, and e_t on functions

CHOICES = {
    "test": ("signed_rank", "mann_whitney", "paired_t", "t"),
    "correction": ("holm", "bonferroni", "none"),
    "alternative": ("two_sided", "less", "greater"),
    "centre": ("mean", "median"),
    "scale": ("log", "raw"),
}
_ALPHA = Parameter("alpha", float, 0.05, "", least=0, above_least=True, most=0.5)
_BUDGET = Parameter("at_evaluations", int, None, "", least=1, most=1e12)
_FLOOR = Parameter("zero_below", float, None, "", least=0, most=1e30)


@dataclass(frozen=True)
class ComparisonSpec:
    by: str
    metric: str = "e_g"
    test: str = "signed_rank"  # within a data set
    correction: str = "holm"
    alternative: str = "two_sided"  # of the later level against the earlier one, or against the control
    centre: str = "mean"  # what stands for a data set in the tests across data sets
    scale: str = "log"  # of those tests' differences
    alpha: float = 0.05
    control: Any = None
    at_evaluations: int | None = None
    datasets: Sequence[str] = ()
    where: Mapping[str, Any] = field(default_factory=dict)  # a level for each factor, or a list of them
    equal_budgets: bool = True
    zero_below: float | None = None  # smaller values count as 0

    def levels_of(self, factor: str) -> list[str]:
        return chosen_levels(self.where[factor])


def _level(value: Any) -> str:
    """Layers, such as [8, 4], are the level 8-4. A class or function is the level that a study gave it."""
    if is_code(value):
        return Path(reference(value)).name
    return "-".join(map(str, value)) if isinstance(value, list | tuple) else "none" if value is None else str(value)


def chosen_levels(value: Any) -> list[str]:
    return list(map(_level, value if isinstance(value, list | tuple) else [value]))


def usual_metric(measures: Collection[str]) -> str:
    return next((name for name in (EITHER_ERROR, "e_g", "e_t") if name in measures), "e_g")


def read_comparison(
    given: Any, factors: Collection[str], datasets: Collection[str], measures: Collection[str], where: str
) -> ComparisonSpec:
    """Check the options that were given; None stands for an option's default."""
    options = table(given, where, [option.name for option in fields(ComparisonSpec)])
    options = {name: value for name, value in options.items() if value is not None}
    own = [name for name in factors if name != TUNING] or list(factors)
    if "by" not in options and len(own) != 1:
        offered = ", ".join([*factors, WHOLE_CONFIGURATION])
        cause = f"say which factor to compare by: {offered}" if factors else "the study varies nothing"
        raise SwarmsweepError(f"{where}: {cause}.")
    by = options.get("by") or own[0]
    options["by"] = known_name(by, [*factors, WHOLE_CONFIGURATION], "factor", where)
    options.setdefault("metric", usual_metric(measures))
    for name, choices in (CHOICES | {"metric": (*measures, *registry.measures)}).items():
        if name in options:
            options[name] = known_name(options[name], choices, name, where)
    for number in (_ALPHA, _BUDGET, _FLOOR, Parameter("equal_budgets", bool, True)):
        if number.name in options:
            options[number.name] = checked(number, options[number.name], f"{where}: {number.name}")
    if options.get("datasets"):
        names = filled_list(options["datasets"], f"{where}: datasets")
        options["datasets"] = [known_name(name, datasets, "data set", where) for name in names]
    if "control" in options:
        options["control"] = _level(options["control"])
    levels = table(options.get("where", {}), f"{where}: where", factors, "factor")
    if TUNING in factors and options["by"] not in (TUNING, WHOLE_CONFIGURATION):
        levels.setdefault(TUNING, TUNED)  # winner against winner
    options["where"] = {factor: chosen_levels(level) for factor, level in levels.items()}
    return ComparisonSpec(**options)


def read_comparisons(
    value: Any, factors: Collection[str], datasets: Collection[str], measures: Collection[str]
) -> list[ComparisonSpec]:
    entries = [value] if isinstance(value, dict) else filled_list(value, "compare")
    return [read_comparison(entry, factors, datasets, measures, "compare") for entry in entries]
