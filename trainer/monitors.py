"""Optional measures, taken at every iteration. A measure maps a snapshot to one number per run."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from swarmsweep.trainer.arrays import Array
from swarmsweep.trainer.network import Network


@dataclass(frozen=True)
class Snapshot:
    """R runs after an iteration. Measures read it, and never write to it."""

    iteration: int  # from 1
    network: Network
    weights: Array  # (R, members, dimensions): the best networks so far
    positions: Array | None  # (R, particles, dimensions); None without a swarm
    hidden_outputs: Callable[[], Array]  # theirs on the training patterns: (R, members, units, patterns)


def saturation(snapshot: Snapshot) -> Array:
    """The share of hidden outputs that lie where their activation is flat."""
    if (saturated := snapshot.network.hidden.saturated) is None:
        return np.full(len(snapshot.weights), np.nan)
    flat = saturated(snapshot.hidden_outputs())
    return np.array([np.count_nonzero(run) / run.size for run in flat])


MONITORS: dict[str, Callable[..., Array]] = {"saturation": saturation}
