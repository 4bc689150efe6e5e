"""A trained network or ensemble on its own data, in float64: what final measures see."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from swarmsweep.core.arrays import Array, read_only
from swarmsweep.trainer.problems.network import answers
from swarmsweep.trainer.problems.network.architecture import Network
from swarmsweep.trainer.problems.network.data import Samples, Split
from swarmsweep.trainer.problems.network.dataset import Dataset
from swarmsweep.trainer.problems.network.splits import halves


@dataclass(frozen=True, eq=False)
class Predictions:
    """On one part of the data."""

    outputs: Array  # (members, samples, outputs), in scaled units
    samples: Samples
    split: Split
    data: Dataset

    @property
    def actual(self) -> Array:
        """Class indices (samples,), or targets (samples, targets) in their own units."""
        return self.data.targets[self.samples.rows, 0 if self.data.classes else slice(None)]

    @cached_property
    def predicted(self) -> Array:
        return read_only(answers.combined(self.outputs, self.split.target_scale, self.split.codes))

    @cached_property
    def probabilities(self) -> Array | None:
        """(samples, classes); None for a regression."""
        if (split := self.split).codes is None:
            return None
        return read_only(answers.probabilities(self.outputs, split.target_scale, split.codes, split.softmax))

    @cached_property
    def halves(self) -> tuple[slice, slice]:
        return halves(self.samples.rows, self.split.units)

    @property
    def residuals(self) -> Array:
        """The members' mean output less the target, (samples, outputs), in the targets' own units."""
        return (self.outputs.mean(axis=0) - self.samples.targets) / self.split.target_scale.factor

    @cached_property
    def squared_error(self) -> float:
        error = float(np.mean(np.square(self.residuals)))
        return math.inf if math.isnan(error) else error

    @property
    def error_rate(self) -> float | None:
        return float(np.mean(self.predicted != self.actual)) if self.data.classes else None


class Fit(NamedTuple):
    """Each part has `actual`, `predicted`, `probabilities` and `residuals`. A part without rows is None."""

    train: Predictions
    generalisation: Predictions | None
    validation: Predictions | None
    weights: Array  # (members, dimensions)
    classes: int  # 0 unless it is a classification

    @classmethod
    def of(cls, data: Dataset, network: Network, split: Split, weights: Array) -> Self:
        def on(samples: Samples) -> Predictions:
            return Predictions(answers.member_outputs(network, weights, samples.inputs), samples, split, data)

        held_out = (on(part) if len(part.rows) else None for part in (split.generalisation, split.validation))
        return cls(on(split.train), next(held_out), next(held_out), weights, len(data.classes))

    def member(self, index: int) -> Fit:
        one, held_out = slice(index, index + 1), self.generalisation
        train = replace(self.train, outputs=self.train.outputs[one])
        return Fit(
            train, held_out and replace(held_out, outputs=held_out.outputs[one]), None, self.weights[one], self.classes
        )
