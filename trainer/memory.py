"""The memory that a run needs beyond its swarm's own arrays, for the limit on it."""

import numpy as np

from swarmsweep.trainer.catalogue import OPTIMISERS, evaluations_per_iteration
from swarmsweep.trainer.data import Dataset, network_for
from swarmsweep.trainer.parameters import Settings
from swarmsweep.trainer.tiling import MIN_BLOCK_BYTES

BYTES_PER_BLOCK = 500  # of the calls that are planned for it


def extra_bytes(data: Dataset, settings: Settings) -> dict[str, int]:
    """By what makes them large."""
    network, patterns, members = network_for(data, settings), len(data.inputs), settings["ensemble_size"]
    itemsize, hidden = np.dtype(settings["precision"]).itemsize, sum(network.sizes[1:-1])
    answers = patterns * max(network.outputs, len(data.classes))
    unit_values = patterns * hidden * itemsize
    return {
        f"{settings['algorithm']}'s own arrays, which grow with swarm_size": (
            OPTIMISERS[settings["algorithm"]].working_bytes(settings)
        ),
        "the answers, which grow with rows, classes and ensemble_size": 8 * answers * (3 * members + 3),
        "the forward pass, which grows with rows, hidden and swarm_size": (
            BYTES_PER_BLOCK * evaluations_per_iteration(settings) * unit_values // MIN_BLOCK_BYTES
        ),
        "measures, which see every hidden unit on every row": (
            4 * members * unit_values if settings.get("measures") else 0
        ),
    }
