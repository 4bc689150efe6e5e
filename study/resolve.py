"""From layers of given values to the settings of a run."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

from swarmsweep.study.errors import SwarmsweepError
from swarmsweep.trainer.data import Dataset, network_for, split_sizes
from swarmsweep.trainer.parameters import MOST_ITERATIONS, PARAMETERS, Settings

MOST_SWARM_VALUES = 50_000_000  # particles x weights, or particles x neighbours: about 2 GB in all
BUDGETS = {"evaluations": "iterations", "iterations": "evaluations"}


class StudyData(NamedTuple):
    """A data set as a study uses it."""

    data: Dataset
    hidden: int  # the default size of the hidden layer


def resolve(source: StudyData, layers: Iterable[Settings]) -> dict[str, Any]:
    """Lay `layers` over the defaults, weakest first, and leave out the parameters that do not apply."""
    given: dict[str, Any] = {
        "task": source.data.task,
        "hidden": source.hidden,
        "split": "ordered" if source.data.task == "series" else "shuffled",
    }
    for layer in layers:
        for budget, other in BUDGETS.items():
            if budget in layer:
                given.pop(other, None)
        given.update(layer)

    settings: dict[str, Any] = {"task": given["task"]}
    for name, parameter in PARAMETERS.items():
        if parameter.only_if is None or parameter.only_if(settings):
            settings[name] = given.get(name, parameter.default)
    del settings["task"]

    if settings["iterations"] is None:
        settings["iterations"] = math.ceil(settings["evaluations"] / settings["swarm_size"])
    else:
        settings["evaluations"] = settings["iterations"] * settings["swarm_size"]
    return settings


def check_feasible(name: str, data: Dataset, settings: Settings) -> None:
    """Refuse values that are each allowed but cannot work together on this data set."""
    patterns, particles = len(data.inputs), settings["swarm_size"]
    train, validation, generalisation = split_sizes(patterns, settings)
    if not train or not generalisation or (settings["validation_fraction"] and not validation):
        raise SwarmsweepError(
            f"train_fraction = {settings['train_fraction']:g} and validation_fraction = "
            f"{settings['validation_fraction']:g} leave a part of {name} empty: of its {patterns} patterns, "
            f"{train} would train, {validation} validate and {generalisation} measure generalisation."
        )
    if settings["iterations"] > MOST_ITERATIONS:
        raise SwarmsweepError(
            f"evaluations = {settings['evaluations']:,} with swarm_size = {particles} makes "
            f"{settings['iterations']:,} iterations; the limit is {MOST_ITERATIONS:,}."
        )
    width = max(network_for(data, settings).dimensions, min(particles, settings.get("neighbourhood_size", 0)))
    if particles * width > MOST_SWARM_VALUES:
        raise SwarmsweepError(
            f"swarm_size = {particles:,} with hidden = {settings['hidden']:,} on {name} makes a swarm of "
            f"{particles * width:,} values; the limit is {MOST_SWARM_VALUES:,}."
        )
