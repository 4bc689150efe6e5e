"""What a finished run leaves: final measures in float64, traces, and its networks."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from swarmsweep.core.arrays import Array
from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.core.measures import Measure
from swarmsweep.core.parameters import own_values
from swarmsweep.core.settings import Settings

Measures = dict[str, float | None]  # None where a measure does not apply; never NaN


class Solution(NamedTuple):
    """A problem's part of an outcome."""

    measures: Measures
    members: list[Measures]
    model: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Outcome:
    measures: Measures
    overflowed: bool
    evaluations: int
    traces: dict[str, Array]
    weights: Array  # (members, dimensions)
    members: list[Measures]  # each one's own errors
    model: dict[str, Any]  # the coding and scaling: with the settings and `weights`, all that prediction needs

    def differences(self, other: Outcome) -> list[str]:
        """Where the two are not the same to the bit. A final measure that only one release knows is no difference."""
        found = [
            f"{name}, {value!r} against {other.measures[name]!r}"
            for name, value in self.measures.items()
            if other.measures.get(name, value) != value
        ]
        for name in self.traces | other.traces:
            ours, theirs = (each.traces.get(name, np.zeros(0)) for each in (self, other))
            shared = min(len(ours), len(theirs))
            unequal = np.flatnonzero(ours[:shared] != theirs[:shared])
            if len(unequal) or len(ours) != len(theirs):
                found.append(f"the {name} trace, from iteration {(unequal[0] if len(unequal) else shared) + 1}")
        if self.weights.tobytes() != other.weights.tobytes() or _known(self.members) != _known(other.members):
            found.append("the networks")
        return found


def _known(members: list[Measures]) -> list[Measures]:
    return [{name: value for name, value in member.items() if value is not None} for member in members]


def final_measures(measures: Iterable[Measure], fit: object, settings: Settings) -> Measures:
    """Infinity, on the measure's bad side, stands for NaN."""
    found: Measures = {}
    for measure in measures:
        if measure.final:
            value: Any = measure.final(fit, **own_values(measure, settings))
            if value is not None and not isinstance(value, Real | np.bool_):
                raise SwarmsweepError(f"The measure {measure.name} must return a number or None, not {value!r:.60}.")
            found[measure.name] = None if value is None else measure.sign * math.inf if value != value else float(value)
    return found
