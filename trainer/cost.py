"""What a run costs, roughly: enough to size groups and batches, and to estimate a study."""

import math
from typing import NamedTuple

import numpy as np

from swarmsweep.trainer.catalogue import OPTIMISERS, evaluations_per_iteration
from swarmsweep.trainer.data import Dataset, network_for, split_sizes
from swarmsweep.trainer.parameters import Settings
from swarmsweep.trainer.routes import route_for
from swarmsweep.trainer.speed import REFERENCE, Speed, measured_speed

GROUP_BYTES = 8_000_000
MOST_RUNS_IN_GROUP = 32
INTERPRETER_SHARE = 0.02  # below this, a larger group gains less than it loses in the cache

# Nanoseconds at the reference speed.
PER_PARTICLE = 80
PER_RUN = 600_000
PER_START_VALUE = 30
PER_DATA_VALUE = 25  # to split, scale and lay out, and for the final measures
GRADIENT_FACTOR = 3


class Cost(NamedTuple):
    seconds: float  # of a run in a full group
    shared_seconds: float  # the interpreter's time, which is the same for a group of any size
    bytes: int  # its traces, networks and rows, before any compression


def _nanoseconds_per_iteration(data: Dataset, settings: Settings, speed: Speed) -> float:
    network, members = network_for(data, settings), settings["ensemble_size"]
    train, validation, generalisation = split_sizes(len(data.inputs), settings)
    candidates, folds = evaluations_per_iteration(settings), network.kind == "linear"
    units = 2 * network.outputs + (0 if folds else sum(network.sizes[1:-1]))
    weights = network.outputs * network.sizes[0] if folds else network.weights
    passes = candidates * train * (GRADIENT_FACTOR if OPTIMISERS[settings["algorithm"]].needs_gradients else 1)
    passes += members * (validation + generalisation + (train if members > 1 else 0))
    work = passes * (speed.unit * units + speed.weight * weights)
    return work + candidates * (speed.dimension * network.dimensions + speed.interpreter * PER_PARTICLE)


def group_size(data: Dataset, settings: Settings) -> int:
    """Runs to step together: enough to share the interpreter's time, few enough to stay near the cache."""
    network, patterns = network_for(data, settings), len(data.inputs)
    per_particle = 8 * network.dimensions + network.outputs * min(patterns, 1024)
    values = evaluations_per_iteration(settings) * per_particle + patterns * network.sizes[0]
    own = OPTIMISERS[settings["algorithm"]].working_bytes(settings)
    fits = GROUP_BYTES // (values * np.dtype(settings["precision"]).itemsize + settings["iterations"] + own)
    shared = 1000 * OPTIMISERS[settings["algorithm"]].shared_microseconds
    enough = math.ceil(shared / (INTERPRETER_SHARE * _nanoseconds_per_iteration(data, settings, REFERENCE)))
    return max(1, min(MOST_RUNS_IN_GROUP, fits, enough))


def estimate(data: Dataset, settings: Settings) -> Cost:
    """On one core of this machine, as it is installed."""
    speed = measured_speed(settings["activation"], settings["precision"], route_for(data, settings))
    iterations, weights = settings["iterations"], settings["ensemble_size"] * network_for(data, settings).dimensions
    shared = speed.interpreter * iterations * OPTIMISERS[settings["algorithm"]].shared_microseconds / 1e6
    start = PER_START_VALUE * weights * settings.get("swarm_size", 1)
    besides = speed.interpreter * (PER_RUN + PER_DATA_VALUE * data.inputs.size + start)
    seconds = (iterations * _nanoseconds_per_iteration(data, settings, speed) + besides) / 1e9
    return Cost(
        float(seconds + shared / group_size(data, settings)), float(shared), 13 * iterations + 16 * weights + 2000
    )
