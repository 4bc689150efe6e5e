"""The `functions` of a study file."""

from collections.abc import Iterator
from typing import Any

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.core.parameters import Parameter
from swarmsweep.core.registry import registry
from swarmsweep.core.validation import checked, filled_list, known_name, label, shown, table
from swarmsweep.study.resolve import StudyData
from swarmsweep.trainer.problems.function import bbob
from swarmsweep.trainer.problems.function.classic import CLASSIC
from swarmsweep.trainer.problems.function.problem import Function

_NUMBER = Parameter("bounds", float, None, least=-1e30, most=1e30)


def built_in_function(name: str) -> Function:
    if known := CLASSIC.get(name):
        return Function(
            name, [[float(known.low), float(known.high)]], dimensions=len(known.optima[0]) if known.optima else None
        )
    return Function(name, [[-bbob.BOUND, bbob.BOUND]])


def read_functions(value: Any) -> Iterator[tuple[str, StudyData]]:
    for each in filled_list(value, "functions"):
        if isinstance(each, dict):
            yield _read_entry(table(each, "functions", ("name", "code", "bounds", "optimum")))
        elif isinstance(each, str) and ".py" in each:
            raise SwarmsweepError(f'functions: give your own as {{ code = "{each}", bounds = [-5, 5] }}.')
        else:
            name = known_name(each, [*CLASSIC, "bbob", *bbob.NUMBERS], "function", "functions")
            yield from (
                (own, StudyData(built_in_function(own))) for own in (bbob.NUMBERS if name == "bbob" else [name])
            )


def _read_entry(given: dict[str, Any]) -> tuple[str, StudyData]:
    if given.get("code") not in registry.components["function"] or "bounds" not in given:
        raise SwarmsweepError(
            'functions: your own needs its code and bounds: { code = "f.py:cost", bounds = [-5, 5] }.'
        )
    name = label(given.get("name", given["code"].partition(":")[2]), "the name of a function")
    pairs = filled_list(given["bounds"], where := f"functions.{name}.bounds")
    each_dimension = isinstance(pairs[0], list)
    bounds = [
        [checked(_NUMBER, end, where) for end in filled_list(pair, where)]
        for pair in (pairs if each_dimension else [pairs])
    ]
    if any(len(pair) != 2 or pair[0] >= pair[1] for pair in bounds):
        raise SwarmsweepError(f"{where} must be [low, high], or one such pair for each dimension, not {shown(pairs)}.")
    optimum = checked(_NUMBER, given["optimum"], f"functions.{name}.optimum") if "optimum" in given else None
    function = Function(None, bounds, optimum, len(bounds) if each_dimension else None)
    return name, StudyData(function, {"objective": given["code"]})
