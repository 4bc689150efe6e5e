"""What trained networks answer, alone or as an ensemble. Always in float64."""

import numpy as np

from swarmsweep.trainer.arrays import Array
from swarmsweep.trainer.data import Patterns
from swarmsweep.trainer.kernel import Kernel
from swarmsweep.trainer.network import Network


def member_outputs(network: Network, weights: Array, inputs: Array) -> Array:
    """(members, patterns, outputs) of `weights` (members, dimensions) on scaled inputs, in scaled units."""
    patterns = Patterns(inputs, np.zeros((len(inputs), network.outputs)), np.arange(len(inputs)))
    return Kernel(network, [patterns], len(weights), np.float64).outputs(weights.astype(np.float64)[None])[0].mT


def _remoteness(outputs: Array, codes: Array) -> Array:
    """|output - code|² for each class, without the term that all classes share."""
    remoteness: Array = np.square(codes).sum(axis=1) - 2 * outputs @ codes.T
    return remoteness


def nearest_classes(outputs: Array, codes: Array) -> Array:
    """-1 where an output has overflowed."""
    return np.where(np.isfinite(outputs).all(axis=-1), _remoteness(outputs, codes).argmin(axis=-1), -1)


def votes(outputs: Array, codes: Array) -> Array:
    """(patterns, classes): how many members name each class."""
    counts: Array = (nearest_classes(outputs, codes)[:, :, None] == np.arange(len(codes))).sum(axis=0)
    return counts


def majority(outputs: Array, codes: Array) -> Array:
    """The class with the most votes. A tie goes to the one nearest the mean output."""
    counts = votes(outputs, codes)
    most = counts.max(axis=1, keepdims=True)
    remoteness = np.nan_to_num(_remoteness(outputs.mean(axis=0), codes))
    return np.where(most[:, 0] > 0, np.where(counts == most, remoteness, np.inf).argmin(axis=1), -1)
