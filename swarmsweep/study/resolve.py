"""From layers of given values to the settings of a run."""

import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.core.registry import registry
from swarmsweep.core.settings import Settings
from swarmsweep.trainer.optimiser import evaluations_per_iteration
from swarmsweep.trainer.problem import ProblemData, problem_type

Layer = Mapping[str, Any]  # checked values, by parameter
BUDGETS = {"evaluations": "iterations", "iterations": "evaluations"}


class StudyData(NamedTuple):
    """A data set as a study uses it."""

    data: ProblemData
    defaults: Layer = MappingProxyType({})
    notes: Sequence[str] = ()  # what of its file was left out, and why
    files: Sequence[Path] = ()


def merged(layers: Iterable[Layer]) -> dict[str, Any]:
    given: dict[str, Any] = {}
    for layer in layers:
        for budget, other in BUDGETS.items():
            if budget in layer:
                given.pop(other, None)
        given.update(layer)
    return given


def resolve(data: ProblemData, layers: Iterable[Layer]) -> Settings:
    """Lay `layers` over the defaults, weakest first, and leave out the parameters that do not apply."""
    given = merged(layers)
    problem = problem_type(data.task)
    optimiser = registry.components["optimiser"][given.get("algorithm", registry.parameters["algorithm"].default)]
    given = dict(problem.expanded(data, given))
    defaults = {**problem.defaults(data, given), **optimiser.defaults}
    settings = problem.settings_type.resolve(data.task, defaults | given)
    if objection := optimiser.objection(settings):
        raise SwarmsweepError(f"With algorithm = {settings.algorithm}, {objection}.")

    step = evaluations_per_iteration(settings)
    derived: dict[str, Any] = {"plugins": versions} if (versions := registry.versions_in(settings)) else {}
    if "iterations" in given:
        return settings.replace(evaluations=settings.iterations * step, **derived)
    return settings.replace(iterations=math.ceil(settings.evaluations / step), **derived)
