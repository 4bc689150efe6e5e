"""What a finished run leaves: final measures in float64, traces, and the best network."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from swarmsweep.trainer.arrays import Array
from swarmsweep.trainer.data import Dataset, Patterns, Split
from swarmsweep.trainer.kernel import Kernel
from swarmsweep.trainer.network import Network
from swarmsweep.trainer.recorder import exact_diversity


@dataclass(frozen=True, eq=False)
class Outcome:
    measures: dict[str, float | None]  # None where a measure does not apply; never NaN
    overflowed: bool
    evaluations: int
    traces: dict[str, Array]
    weights: Array  # (networks, dimensions)
    model: dict[str, Any]  # the network's shape and scaling: with `weights`, all that prediction needs


def final_measures(
    data: Dataset, network: Network, split: Split, best: Array, positions: Array
) -> dict[str, float | None]:
    def measure(patterns: Patterns) -> tuple[float, float | None]:
        kernel = Kernel(network, [patterns], 1, np.float64)
        residuals = kernel.residuals(best.astype(np.float64)[None, None])[0, 0].T
        error = float(np.mean(np.square(residuals / split.target_scale.factor)))
        error = math.inf if math.isnan(error) else error
        if split.codes is None:
            return error, None
        outputs = residuals + patterns.targets
        # The nearest code: |output - code|² without the term that all codes share.
        nearest = (np.square(split.codes).sum(axis=1) - 2 * outputs @ split.codes.T).argmin(axis=1)
        right = (nearest == data.targets[patterns.rows, 0]) & np.isfinite(outputs).all(axis=1)
        return error, float(np.mean(~right))

    e_t, train_error_rate = measure(split.train)
    e_g, error_rate = measure(split.generalisation)
    rho_f = float(np.float64(e_g) / e_t)
    return {
        "e_t": e_t,
        "e_g": e_g,
        "rho_f": None if math.isnan(rho_f) else rho_f,
        "diversity": exact_diversity(positions),
        "error_rate": error_rate,
        "train_error_rate": train_error_rate,
        "e_v": measure(split.validation)[0] if len(split.validation.rows) else None,
    }


def describe_model(network: Network, split: Split) -> dict[str, Any]:
    return {
        **asdict(network),
        "input_scale": [part.tolist() for part in split.input_scale],
        "target_scale": [part.tolist() for part in split.target_scale],
    }
