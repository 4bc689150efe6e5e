"""What a run costs, roughly: enough to size groups and batches, and to estimate a study."""

import numpy as np

from swarmsweep.trainer.data import Dataset, network_for, split_sizes
from swarmsweep.trainer.parameters import Settings

GROUP_BYTES = 8_000_000
MOST_RUNS_IN_GROUP = 32

# Nanoseconds in float32 on a current server core.
PER_UNIT_AND_PATTERN = 0.25
PER_WEIGHT_AND_PATTERN = 0.011
PER_DIMENSION = 2.7
PER_PARTICLE = 100
PER_ITERATION = 25_000  # shared by a group
PER_RUN = 1_000_000


def group_size(data: Dataset, settings: Settings) -> int:
    """Runs to step together: enough to share the interpreter's time, few enough to stay near the cache."""
    network = network_for(data, settings)
    patterns = len(data.inputs)
    per_particle = 8 * network.dimensions + network.outputs * patterns
    values = settings["swarm_size"] * per_particle + patterns * network.inputs + settings["iterations"]
    fits: int = GROUP_BYTES // (values * np.dtype(settings["precision"]).itemsize)
    return max(1, min(MOST_RUNS_IN_GROUP, fits))


def estimated_seconds(data: Dataset, settings: Settings) -> float:
    network = network_for(data, settings)
    train, _, generalisation = split_sizes(len(data.inputs), settings)
    particles = settings["swarm_size"]
    units = network.hidden + 2 * network.outputs
    per_pattern = PER_UNIT_AND_PATTERN * units + PER_WEIGHT_AND_PATTERN * network.dimensions
    work = (particles * train + generalisation) * per_pattern
    work += particles * (PER_DIMENSION * network.dimensions + PER_PARTICLE)
    work *= 2.5 if settings["precision"] == "float64" else 1
    per_iteration = work + PER_ITERATION / group_size(data, settings)
    return float(settings["iterations"] * per_iteration + PER_RUN) / 1e9


def estimated_bytes(data: Dataset, settings: Settings) -> int:
    """Three float32 traces, the best network and the rows around them, before any compression."""
    return int(12 * settings["iterations"] + 8 * network_for(data, settings).dimensions + 1000)
