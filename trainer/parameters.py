"""Every parameter of a run, declared once. Study files, identities and the SQL views all read this list."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

Settings = Mapping[str, Any]
"""The resolved parameters of a run. One that does not apply is absent."""

Condition = Callable[[Settings], bool]

MOST_ITERATIONS = 10_000_000


@dataclass(frozen=True)
class Parameter:
    """A parameter's type, default and range.

    A default is part of every stored run's identity, so it never changes once released. A default of None
    is derived from the data set or, for an `optional` parameter, means "none".
    """

    name: str
    kind: type
    default: Any
    about: str
    choices: tuple[str, ...] = ()
    least: float = -1e6
    most: float = 1e6
    above_least: bool = False
    below_most: bool = False
    optional: bool = False
    only_if: Condition | None = None  # sees "task" and the parameters declared before this one
    per_run: bool = False  # runs that differ only in such parameters can be stepped together


def _choice(name: str, about: str, *choices: str, only_if: Condition | None = None) -> Parameter:
    return Parameter(name, str, choices[0], about, choices, only_if=only_if)


def when(name: str, *values: str) -> Condition:
    return lambda settings: settings.get(name) in values


_GCPSO = when("algorithm", "gcpso")

# fmt: off
_DECLARED = (
    _choice("algorithm", "the optimiser", "pso", "gcpso"),
    _choice("topology", "who informs whom", "lbest", "gbest", "von_neumann"),
    Parameter("neighbourhood_size", int, 5, "particles in an lbest neighbourhood, itself included",
              least=1, most=100_000, only_if=when("topology", "lbest")),
    Parameter("swarm_size", int, 25, "particles", least=1, most=100_000),
    Parameter("evaluations", int, 50_000, "the budget, in passes over the training patterns",
              least=1, most=1e12),
    Parameter("iterations", int, None, "the budget, in place of evaluations", least=1, most=MOST_ITERATIONS),
    Parameter("inertia", float, 0.729844, "weight of the previous velocity", per_run=True),
    Parameter("c1", float, 1.49618, "pull towards the personal best", least=0, per_run=True),
    Parameter("c2", float, 1.49618, "pull towards the neighbourhood's best", least=0, per_run=True),
    Parameter("v_max", float, None, "clamp on each velocity component",
              least=0, above_least=True, most=1e30, optional=True, per_run=True),
    Parameter("initial_rho", float, 1.0, "GCPSO's first search radius",
              least=0, above_least=True, only_if=_GCPSO, per_run=True),
    Parameter("success_threshold", int, 15, "successes in a row after which GCPSO doubles its radius",
              least=0, only_if=_GCPSO, per_run=True),
    Parameter("failure_threshold", int, 5, "failures in a row after which GCPSO halves its radius",
              least=0, only_if=_GCPSO, per_run=True),
    Parameter("hidden", int, None, "hidden units", least=1, most=10_000),
    _choice("activation", "of hidden and output units", "sigmoid", "tanh", "linear", "adaptive"),
    Parameter("steepness", float, 1.0, "factor on a unit's net input", least=0, above_least=True,
              only_if=lambda settings: settings["activation"] != "adaptive"),
    _choice("encoding", "how classes become targets", "one_hot", "single", "binary",
            only_if=when("task", "classification")),
    _choice("scaling", "scale inputs and targets, targets alone, or nothing", "min_max", "targets", "none"),
    _choice("scale_on", "the patterns whose range sets the scaling", "train", "all"),
    Parameter("split", str, None, "how patterns are dealt to training and generalisation",
              ("shuffled", "ordered")),
    Parameter("train_fraction", float, 2 / 3, "share of the patterns for training",
              least=0, above_least=True, most=1, below_most=True),
    Parameter("validation_fraction", float, 0.0, "share of the training patterns held back for e_v",
              least=0, most=1, below_most=True),
    _choice("generator", "source of random numbers", "sfc64", "mt19937"),
    _choice("precision", "float type of the search", "float32", "float64"),
)
# fmt: on

PARAMETERS = {parameter.name: parameter for parameter in _DECLARED}

_PER_RUN = frozenset(name for name, parameter in PARAMETERS.items() if parameter.per_run)


def shape_of(settings: Settings) -> tuple[tuple[str, Any], ...]:
    """What runs on one data set must share to be stepped together."""
    return tuple(sorted(item for item in settings.items() if item[0] not in _PER_RUN))
