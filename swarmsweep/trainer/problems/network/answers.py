"""What trained networks answer, alone or as an ensemble. Always in float64."""

import numpy as np

from swarmsweep.core.arrays import Array
from swarmsweep.trainer.problems.network.architecture import Network
from swarmsweep.trainer.problems.network.coding import Scale
from swarmsweep.trainer.problems.network.data import Samples
from swarmsweep.trainer.problems.network.kernel import Kernel

SHARPNESS = 25  # of the soft floor under an output that is read as a probability


def member_outputs(network: Network, weights: Array, inputs: Array) -> Array:
    """(members, samples, outputs) of `weights` (members, dimensions) on scaled inputs, in scaled units."""
    samples = Samples(inputs, np.zeros((len(inputs), network.outputs)), np.arange(len(inputs)))
    return Kernel(network, [samples], len(weights), np.float64).outputs(weights.astype(np.float64)[None])[0].mT


def _squared_distances(outputs: Array, codes: Array) -> Array:
    """|output - code|² for each class, without the term that all classes share."""
    return np.square(codes).sum(axis=1) - 2 * outputs @ codes.T


def nearest_classes(outputs: Array, codes: Array) -> Array:
    """-1 where an output has overflowed."""
    return np.where(np.isfinite(outputs).all(axis=-1), _squared_distances(outputs, codes).argmin(axis=-1), -1)


def votes(outputs: Array, codes: Array) -> Array:
    """(samples, classes): how many members name each class."""
    return (nearest_classes(outputs, codes)[:, :, None] == np.arange(len(codes))).sum(axis=0)


def majority(outputs: Array, codes: Array) -> Array:
    """The class with the most votes. A tie goes to the one nearest the mean output."""
    counts = votes(outputs, codes)
    most = counts.max(axis=1, keepdims=True)
    distances = np.nan_to_num(_squared_distances(outputs.mean(axis=0), codes))
    return np.where(most[:, 0] > 0, np.where(counts == most, distances, np.inf).argmin(axis=1), -1)


def combined(outputs: Array, target_scale: Scale, codes: Array | None) -> Array:
    """The members' one answer: class indices (samples,), or targets (samples, targets) in their own units."""
    return target_scale.undo(outputs.mean(axis=0)) if codes is None else majority(outputs, codes)


def probabilities(outputs: Array, target_scale: Scale, codes: Array, softmax: bool) -> Array:
    """(samples, classes), the mean over members. A member's likeliest class is the one that it names."""
    values = target_scale.undo(outputs)
    if len(codes) == 2:
        values = np.concatenate([1 - values, values], axis=-1)
    if values.shape[-1] != len(codes):  # `single` or `binary`
        distances = _squared_distances(values, target_scale.undo(codes)) + np.square(values).sum(-1, keepdims=True)
        values = 1 / (distances + 1 / SHARPNESS**2)
    elif not softmax:  # squared error estimates probabilities too, but may leave [0, 1]; a hard clip would make ties
        values = np.logaddexp(0, SHARPNESS * values) + np.finfo(float).tiny
    return np.asarray((values / values.sum(axis=-1, keepdims=True)).mean(axis=0))
