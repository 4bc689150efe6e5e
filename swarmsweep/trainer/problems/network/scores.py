"""The usual scores of answers against the truth, as scikit-learn defines them. None where one does not apply."""

from typing import NamedTuple

import numpy as np

from swarmsweep.core.arrays import Array


class Answers(NamedTuple):
    actual: Array  # class indices (samples,), or targets (samples, targets)
    predicted: Array  # the same; -1 for no class
    probabilities: Array | None = None  # (samples, classes)


def _class_counts(answers: Answers) -> tuple[Array, Array, Array]:
    """For each class: its right answers, its rows, and the times that it was named."""
    assert answers.probabilities is not None
    actual, predicted, classes = answers.actual.astype(int), answers.predicted, answers.probabilities.shape[1]
    right, rows, named = (
        np.bincount(codes, minlength=classes)
        for codes in (actual[actual == predicted], actual, predicted[predicted >= 0])
    )
    return right, rows, named


def accuracy(answers: Answers) -> float:
    return np.count_nonzero(answers.actual == answers.predicted) / len(answers.actual)


def balanced_accuracy(answers: Answers) -> float:
    right, rows, _ = _class_counts(answers)
    return float(np.mean(right[rows > 0] / rows[rows > 0]))


def f1(answers: Answers) -> float:
    right, rows, named = _class_counts(answers)
    seen = rows + named > 0
    of_classes: Array = 2 * right[seen] / (rows + named)[seen]
    return float(of_classes.mean())


def auc(answers: Answers) -> float | None:
    """The mean over the classes that are present, each against the rest."""
    assert answers.probabilities is not None
    if len(present := np.unique(answers.actual).astype(int)) < 2:
        return None
    if np.isnan(answers.probabilities).any():
        return 0.0
    areas = []
    for code in present[answers.probabilities.shape[1] == 2 :]:
        chances, own = answers.probabilities[:, code], answers.actual == code
        others, chances = np.sort(chances[~own]), chances[own]
        beaten = others.searchsorted(chances, "left") + others.searchsorted(chances, "right")
        areas.append(beaten.sum() / (2 * len(others) * len(chances)))
    return float(np.mean(areas))


def log_loss(answers: Answers) -> float:
    assert answers.probabilities is not None
    chances, least = (
        answers.probabilities[np.arange(len(answers.actual)), answers.actual.astype(int)],
        np.finfo(float).eps,
    )
    return -float(np.log(chances.clip(least, 1 - least)).mean())


def rmse(answers: Answers) -> float:
    return float(np.sqrt(np.square(answers.predicted - answers.actual).mean(axis=0)).mean())


def mae(answers: Answers) -> float:
    return float(abs(answers.predicted - answers.actual).mean())


def r2(answers: Answers) -> float | None:
    if len(answers.actual) < 2:
        return None
    errors, spread = np.square(answers.predicted - answers.actual).mean(axis=0), answers.actual.var(axis=0)
    return float(np.where(spread > 0, 1 - errors / np.where(spread > 0, spread, 1), errors == 0).mean())


OF_CLASSES = {each.__name__: each for each in (accuracy, balanced_accuracy, f1, auc, log_loss)}
OF_NUMBERS = {each.__name__: each for each in (rmse, mae, r2)}


def score(name: str, answers: Answers) -> float | None:
    function = (OF_NUMBERS if answers.probabilities is None else OF_CLASSES).get(name)
    return function(answers) if function else None
