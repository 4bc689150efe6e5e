"""Every parameter and every part that a run can be made of: ours, and those that plug-ins register."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from swarmsweep.trainer.activations import ACTIVATIONS
from swarmsweep.trainer.backprop import Backprop
from swarmsweep.trainer.cooperative import CooperativePso
from swarmsweep.trainer.gcpso import Gcpso
from swarmsweep.trainer.monitors import MONITORS
from swarmsweep.trainer.niche_pso import NichePso
from swarmsweep.trainer.optimiser import Optimiser
from swarmsweep.trainer.parameters import MOST_ITERATIONS, Parameter, Settings, choice, parameters_of, when
from swarmsweep.trainer.pso import Pso
from swarmsweep.trainer.stopping import STOPPING
from swarmsweep.trainer.topology import TOPOLOGIES

OPTIMISERS: dict[str, type[Optimiser]] = {
    "pso": Pso,
    "gcpso": Gcpso,
    "cooperative_pso": CooperativePso,
    "niche_pso": NichePso,
    "backprop": Backprop,
}

PARTS: dict[str, dict[str, Any]] = {
    "algorithm": OPTIMISERS,
    "topology": TOPOLOGIES,
    "activation": ACTIVATIONS,
    "output_activation": ACTIVATIONS,
    "measures": MONITORS,
}
"""The parameters whose values name parts. A part's own parameters apply only where it is chosen."""


def _not_adaptive(settings: Settings) -> bool:
    return bool(settings["activation"] != "adaptive")


def _own_output(settings: Settings) -> str:
    return str(settings["activation"]) if ACTIVATIONS[settings["activation"]].target_range else "sigmoid"


# fmt: off
COMMON = (
    Parameter("algorithm", str, "pso", "the optimiser"),
    Parameter("evaluations", int, 50_000, "the budget, in passes of a network over the training patterns",
              least=1, most=1e12),
    Parameter("iterations", int, None, "the budget, in place of evaluations", least=1, most=MOST_ITERATIONS),
    Parameter("hidden", int, None, "units in each hidden layer", least=1, most=10_000),
    Parameter("activation", str, "sigmoid", "of the hidden units"),
    Parameter("hidden_layers", int, 1, "hidden layers", least=1, most=32,
              only_if=lambda settings: settings["activation"] != "product"),
    Parameter("output_activation", str, _own_output, "of the output units", only_if=_not_adaptive),
    Parameter("steepness", float, 1.0, "factor on a unit's net input", least=0, above_least=True,
              only_if=_not_adaptive),
    Parameter("start_range", float, None, "weights start within this of 0, and else within 1/√fan-in",
              least=0, above_least=True, optional=True),
    Parameter("ensemble_size", int, 1, "networks that answer together", least=1, most=1000),
    Parameter("weight_decay", float, 0.0, "adds this times half the sum of squared weights to the objective",
              least=0),
    *STOPPING,
    choice("encoding", "how classes become targets", "one_hot", "single", "binary",
           only_if=when("task", "classification")),
    choice("scaling", "scale inputs and targets, targets alone, or nothing", "min_max", "targets", "none"),
    choice("scale_on", "the patterns whose range sets the scaling", "train", "all"),
    Parameter("split", str, None, "how patterns are dealt out", choices=("shuffled", "ordered")),
    Parameter("train_fraction", float, 2 / 3, "share of the patterns for training",
              least=0, above_least=True, most=1, below_most=True),
    Parameter("validation_fraction", float, 0.0, "share of the training patterns held back for e_v",
              least=0, most=1, below_most=True),
    choice("generator", "source of random numbers", "sfc64", "mt19937"),
    choice("precision", "float type of the search", "float32", "float64"),
    Parameter("measures", str, None, "optional traces, as a list", optional=True),
)
# fmt: on

PLUGINS = Parameter("plugins", str, None, "the version of each plug-in in use: never set by hand", optional=True)

PARAMETERS: dict[str, Parameter] = {}
VERSIONS: dict[int, str] = {}
"""Of each plug-in, by the id of its object."""


def _declare(parameters: Iterable[Parameter]) -> None:
    for parameter in parameters:
        parts = PARTS.get(parameter.name, {})
        names = [
            name
            for name, part in parts.items()
            if parameter.name != "output_activation" or (part.target_range and name != "adaptive")
        ]
        PARAMETERS[parameter.name] = replace(parameter, choices=tuple(names)) if parts else parameter
        for part in parts.values():
            _declare(parameters_of(part))


def register(kind: str, name: str, part: object, version: str) -> None:
    PARTS[kind][name] = part
    VERSIONS[id(part)] = version
    _declare(COMMON)


_declare(COMMON)


def chosen_parts(name: str, value: Any) -> dict[str, Any]:
    """The parts that this parameter's value names."""
    return {each: PARTS[name][each] for each in value.split(",")} if value and name in PARTS else {}


def plugins_in(settings: Settings) -> str | None:
    """What `plugins` must be for a run with these settings, given what is installed here."""
    if not VERSIONS:
        return None
    parts = {name: part for kind in PARTS for name, part in chosen_parts(kind, settings.get(kind)).items()}
    return ", ".join(f"{name}={VERSIONS[id(p)]}" for name, p in sorted(parts.items()) if id(p) in VERSIONS) or None


def traced_by(settings: Settings) -> Iterator[str]:
    """The names of the optional traces of a run with these settings."""
    yield from OPTIMISERS[settings["algorithm"]].observes
    yield from chosen_parts("measures", settings.get("measures"))


def evaluations_per_iteration(settings: Settings) -> int:
    kind = OPTIMISERS[settings["algorithm"]]
    return kind.evaluations_per_iteration(settings) * (1 if kind.makes_ensemble else int(settings["ensemble_size"]))


def shape_of(settings: Settings) -> tuple[tuple[str, Any], ...]:
    """What runs on one data set must share to be stepped together."""
    return tuple(sorted(item for item in settings.items() if not PARAMETERS.get(item[0], PLUGINS).per_run))
