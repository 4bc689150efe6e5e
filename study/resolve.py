"""From layers of given values to the settings of a run."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from swarmsweep.study.errors import SwarmsweepError
from swarmsweep.trainer import catalogue
from swarmsweep.trainer.catalogue import OPTIMISERS, evaluations_per_iteration
from swarmsweep.trainer.data import Dataset, network_for, split_sizes
from swarmsweep.trainer.memory import extra_bytes
from swarmsweep.trainer.parameters import MOST_ITERATIONS, Parameter, Settings, parameters_of
from swarmsweep.trainer.recorder import WINDOW

MOST_SWARM_VALUES = 50_000_000  # particles x weights, or particles x neighbours: up to 100 bytes each in float32
MAX_EXTRA_BYTES = 3e9
BUDGETS = {"evaluations": "iterations", "iterations": "evaluations"}
DEFAULT_HIDDEN = 10
STOPPING_VALIDATION = 0.2


class StudyData(NamedTuple):
    """A data set as a study uses it."""

    data: Dataset
    hidden: int = DEFAULT_HIDDEN
    notes: Sequence[str] = ()  # what of its file was left out, and why
    file: Path | None = None


def _fill(settings: dict[str, Any], parameters: Iterable[Parameter], given: Settings) -> None:
    for parameter in parameters:
        name = parameter.name
        if name not in settings and (parameter.only_if is None or parameter.only_if(settings)):
            value = settings[name] = given[name] if name in given else parameter.default_for(settings)
            if name in catalogue.PARTS:
                for part in catalogue.chosen_parts(name, value).values():
                    _fill(settings, parameters_of(part), given)


def resolve(source: StudyData, layers: Iterable[Settings]) -> dict[str, Any]:
    """Lay `layers` over the defaults, weakest first, and leave out the parameters that do not apply."""
    given: dict[str, Any] = {
        "hidden": source.hidden,
        "split": "ordered" if source.data.task == "series" else "shuffled",
    }
    for layer in layers:
        for budget, other in BUDGETS.items():
            if budget in layer:
                given.pop(other, None)
        given.update(layer)
    if given.get("stop") == "generalisation_loss":
        given.setdefault("validation_fraction", STOPPING_VALIDATION)

    optimiser = OPTIMISERS[str(given.get("algorithm", "pso"))]
    settings: dict[str, Any] = {"task": source.data.task}
    _fill(settings, catalogue.COMMON, {**optimiser.defaults, **given})
    del settings["task"]
    if objection := optimiser.objection(settings):
        raise SwarmsweepError(f"With algorithm = {settings['algorithm']}, {objection}.")
    if plugins := catalogue.plugins_in(settings):
        settings["plugins"] = plugins

    if settings["iterations"] is None:
        settings["iterations"] = math.ceil(settings["evaluations"] / evaluations_per_iteration(settings))
    else:
        settings["evaluations"] = settings["iterations"] * evaluations_per_iteration(settings)
    return settings


def check_feasible(name: str, data: Dataset, settings: Settings) -> None:
    """Refuse values that are each allowed but cannot work together on this data set."""
    patterns, network = len(data.inputs), network_for(data, settings)
    train, validation, generalisation = split_sizes(patterns, settings)
    validates = settings["validation_fraction"] or settings["stop"] == "generalisation_loss"
    if not train or not generalisation or (validates and not validation):
        raise SwarmsweepError(
            f"train_fraction = {settings['train_fraction']:g} and validation_fraction = "
            f"{settings['validation_fraction']:g} leave a part of {name} empty: of its {patterns} patterns, "
            f"{train} would train, {validation} validate and {generalisation} measure generalisation."
        )
    if settings["iterations"] > MOST_ITERATIONS:
        raise SwarmsweepError(
            f"evaluations = {settings['evaluations']:,} makes {settings['iterations']:,} iterations; "
            f"the limit is {MOST_ITERATIONS:,}."
        )
    particles = settings.get("swarm_size", 1)
    width = max(network.dimensions, min(particles, settings.get("neighbourhood_size", 0)))
    if (values := max(particles, WINDOW) * settings["ensemble_size"] * width) > MOST_SWARM_VALUES:
        raise SwarmsweepError(
            f"swarm_size, ensemble_size and hidden = {settings['hidden']:,} on {name} make {values:,} values "
            f"to search with; the limit is {MOST_SWARM_VALUES:,}."
        )
    if sum((extra := extra_bytes(data, settings)).values()) > MAX_EXTRA_BYTES:
        raise SwarmsweepError(
            f"A run on {name} would need about {sum(extra.values()) / 1e9:,.1f} GB besides its swarm, the most for "
            f"{max(extra, key=extra.__getitem__)}. The limit is {MAX_EXTRA_BYTES / 1e9:g} GB."
        )
    if settings.get("parts", 1) > network.dimensions:
        raise SwarmsweepError(f"parts = {settings['parts']} is more than the {network.dimensions} weights on {name}.")
    if OPTIMISERS[settings["algorithm"]].needs_gradients and not (
        network.hidden.derivative and network.output.derivative
    ):
        lacking = settings["output_activation" if network.hidden.derivative else "activation"]
        raise SwarmsweepError(f"{settings['algorithm']} needs gradients, which {lacking} units do not give.")
