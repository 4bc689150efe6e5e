"""A trained network or ensemble on its own data, in float64: what final measures see."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from swarmsweep.core.arrays import Array
from swarmsweep.trainer.problems.network import answers
from swarmsweep.trainer.problems.network.architecture import Network
from swarmsweep.trainer.problems.network.data import Dataset, Samples, Split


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

    @property
    def predicted(self) -> Array:
        return answers.combined(self.outputs, self.split.target_scale, self.split.codes)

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
    """`train`, `generalisation` and `validation` (or None) each have `actual`, `predicted` and `residuals`."""

    train: Predictions
    generalisation: Predictions
    validation: Predictions | None
    weights: Array  # (members, dimensions)
    classes: int  # 0 unless it is a classification

    @classmethod
    def of(cls, data: Dataset, network: Network, split: Split, weights: Array) -> Self:
        def on(samples: Samples) -> Predictions:
            return Predictions(answers.member_outputs(network, weights, samples.inputs), samples, split, data)

        validation = on(split.validation) if len(split.validation.rows) else None
        return cls(on(split.train), on(split.generalisation), validation, weights, len(data.classes))

    def member(self, index: int) -> "Fit":
        one = slice(index, index + 1)
        train, held_out = (replace(part, outputs=part.outputs[one]) for part in (self.train, self.generalisation))
        return Fit(train, held_out, None, self.weights[one], self.classes)
