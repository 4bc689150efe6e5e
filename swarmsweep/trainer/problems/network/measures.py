"""The measures of a network."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from swarmsweep.core.arrays import Array
from swarmsweep.core.measures import SQUARED_TARGET_UNITS, Measure
from swarmsweep.trainer.problem import SwarmSnapshot
from swarmsweep.trainer.problems.network import answers, scores
from swarmsweep.trainer.problems.network.architecture import Network
from swarmsweep.trainer.problems.network.fit import Fit, Predictions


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


def _saturation(snapshot: SwarmSnapshot) -> Array:
    if not isinstance(snapshot, Snapshot) or (saturated := snapshot.network.hidden.saturated) is None:
        return np.full(len(snapshot.weights), np.nan)
    return np.array([np.count_nonzero(run) / run.size for run in saturated(snapshot.hidden_outputs())])


def _held_out(name: str, label: str, function: Callable[[Predictions, Fit], float | None], **more: Any) -> Measure:
    def final(fit: Fit) -> float | None:
        return function(fit.generalisation, fit) if fit.generalisation else None

    return Measure(name, label, held_out=True, final=final, **more)


def _score(name: str, label: str, better: str) -> Measure:
    def function(part: Predictions, _: Fit) -> float | None:
        return scores.score(name, scores.Answers(part.actual, part.predicted, part.probabilities))

    return _held_out(name, label, function, better=better)


def _half(number: int) -> Measure:
    def function(part: Predictions, _: Fit) -> float | None:
        return np.square(part.residuals[part.halves[number - 1]]).mean().item() if part.halves[0].stop else None

    return _held_out(f"e_g_half_{number}", "generalisation error on half of the rows", function)


def _generalisation_factor(part: Predictions, fit: Fit) -> float | None:
    ratio = np.float64(part.squared_error) / fit.train.squared_error
    return None if np.isnan(ratio) else ratio


def _disagreement(part: Predictions, fit: Fit) -> float | None:
    """The share of pairs of members that name different classes or, for numbers, their variance."""
    outputs, split, count = part.outputs, part.split, len(fit.weights)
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


ERROR_RATE = _held_out(
    "error_rate", "misclassified share", lambda part, _: part.error_rate, traced=True, on_request=True
)
OF_EACH_MEMBER = (
    _squared_error("e_t", "train", "training error"),
    _squared_error("e_g", "generalisation", "generalisation error"),
    ERROR_RATE,
    Measure("train_error_rate", "misclassified share in training", final=lambda fit: fit.train.error_rate),
)
SCORES = (
    _score("accuracy", "accuracy", "higher"),
    _score("balanced_accuracy", "balanced accuracy", "higher"),
    _score("f1", "macro F1 score", "higher"),
    _score("auc", "area under the ROC curve", "higher"),
    _score("log_loss", "log loss", "lower"),
    _score("rmse", "root mean squared error", "lower"),
    _score("mae", "mean absolute error", "lower"),
    _score("r2", "coefficient of determination", "higher"),
)
MEASURES = (
    *OF_EACH_MEMBER,
    _squared_error("e_v", "validation", "validation error"),
    _held_out("rho_f", "generalisation factor", _generalisation_factor),
    _held_out("disagreement", "disagreement of the members", _disagreement),
    *SCORES,
    Measure("saturation", "share of saturated hidden outputs", optional=True, each_iteration=_saturation),
)
HALVES = _half(1), _half(2)  # stored for honest picks, and no measures of the user's
