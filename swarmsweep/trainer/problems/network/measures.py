"""The measures of a network."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from swarmsweep.core.arrays import Array
from swarmsweep.core.measures import SQUARED_TARGET_UNITS, Measure
from swarmsweep.trainer.problem import SwarmSnapshot
from swarmsweep.trainer.problems.network import answers
from swarmsweep.trainer.problems.network.architecture import Network
from swarmsweep.trainer.problems.network.fit import Fit


@dataclass(frozen=True)
class Snapshot(SwarmSnapshot):
    """Several runs after an iteration, for a measure to read. Every array has the run as its first axis.

    Attributes:
        iteration: From 1.
        weights: The best networks so far, (runs, members, dimensions).
        positions: (runs, particles, dimensions), or None without a swarm.
        hidden_outputs: A function that gives those networks' (runs, members, units, training samples).

    >>> def weight_norm(snapshot):
    ...     return np.linalg.norm(snapshot.weights, axis=(1, 2))
    """

    network: Network
    hidden_outputs: Callable[[], Array]


def _saturation(snapshot: Snapshot) -> Array:
    if (saturated := snapshot.network.hidden.saturated) is None:
        return np.full(len(snapshot.weights), np.nan)
    return np.array([np.count_nonzero(run) / run.size for run in saturated(snapshot.hidden_outputs())])


def _generalisation_factor(fit: Fit) -> float | None:
    ratio = np.float64(fit.generalisation.squared_error) / fit.train.squared_error
    return None if np.isnan(ratio) else ratio


def _disagreement(fit: Fit) -> float | None:
    """The share of pairs of members that name different classes or, for numbers, their variance."""
    outputs, split, count = fit.generalisation.outputs, fit.generalisation.split, len(fit.weights)
    if count == 1:
        return None
    if split.codes is None:
        return np.mean(outputs.var(axis=0) * split.error_units)
    votes = answers.votes(outputs, split.codes)
    return 1 - (votes * (votes - 1)).sum(axis=1).mean() / (count * (count - 1))


def _squared_error(name: str, part: str, label: str) -> Measure:
    def final(fit: Fit) -> float | None:
        return (predictions := getattr(fit, part)) and predictions.squared_error

    return Measure(name, label, unit=SQUARED_TARGET_UNITS, held_out=part == "generalisation", traced=True, final=final)


OF_EACH_MEMBER = (
    _squared_error("e_t", "train", "training error"),
    _squared_error("e_g", "generalisation", "generalisation error"),
    Measure("error_rate", "misclassified share", held_out=True, final=lambda fit: fit.generalisation.error_rate),
    Measure("train_error_rate", "misclassified share in training", final=lambda fit: fit.train.error_rate),
)
MEASURES = (
    *OF_EACH_MEMBER,
    _squared_error("e_v", "validation", "validation error"),
    Measure("rho_f", "generalisation factor", held_out=True, final=_generalisation_factor),
    Measure("disagreement", "disagreement of the members", held_out=True, final=_disagreement),
    Measure("saturation", "share of saturated hidden outputs", optional=True, each_iteration=_saturation),
)
