"""One run's split and scaled view of a data set."""

from typing import NamedTuple

import numpy as np

from swarmsweep.core.arrays import Array
from swarmsweep.trainer.problems.network.architecture import Network
from swarmsweep.trainer.problems.network.coding import Coding, Scale, codebook
from swarmsweep.trainer.problems.network.dataset import Dataset
from swarmsweep.trainer.problems.network.settings import NetworkSettings
from swarmsweep.trainer.problems.network.splits import split_rows, units_of

INPUT_RANGE = (-2.0, 2.0)


class Samples(NamedTuple):
    """Scaled samples, as the network sees them."""

    inputs: Array
    targets: Array
    rows: Array  # where they stand in the data set


def network_for(data: Dataset, settings: NetworkSettings, inputs: int | None = None) -> Network:
    targets = codebook(len(data.classes), settings.encoding) if data.classes else data.targets
    return Network.of(inputs or data.coded_inputs, targets.shape[1], settings)


def split_shape(data: Dataset, settings: NetworkSettings, seed: int, fold: int) -> tuple[int, ...]:
    """The sizes of its parts, and the categories in training. Runs that differ in these cannot be stepped together."""
    if not (data.categories or settings.folds or units_of(data, settings) is not None):
        return ()
    parts, columns = split_rows(data, settings, seed, fold), np.flatnonzero(data.categorical)
    coding = Coding.learn(data.inputs[np.ix_(parts[0], columns)], [True] * len(columns))
    return *map(len, parts), sum(len(levels or ()) for levels in coding.levels)


class Split:
    """One replicate's training, validation and generalisation samples, with the coding that made them."""

    def __init__(self, data: Dataset, settings: NetworkSettings, seed: int, fold: int = 0) -> None:
        parts = split_rows(data, settings, seed, fold)
        order, scaling = np.concatenate(parts), settings.scaling
        known = parts[0] if settings.scale_on == "train" else order

        inputs = data.inputs[order].astype(float, copy=False)  # the one copy: it is scaled in place
        self.coding = Coding.learn(inputs[: len(parts[0])], data.categorical)
        inputs = self.coding.apply(inputs)
        # An input that is constant in training stays so: the network could learn nothing of its effect.
        input_range = INPUT_RANGE if scaling == "min_max" else None
        self.input_scale = Scale.fit(inputs[: len(known)], input_range, flat_width=np.inf)
        self.input_scale.apply(inputs, out=inputs)

        target_range = None if scaling == "none" else settings.output_units.target_range
        self.codes: Array | None = None
        self.units, self.softmax = units_of(data, settings), settings.loss_function.output is not None
        if data.classes:
            codes = codebook(len(data.classes), settings.encoding)
            self.target_scale = Scale.fit(codes, target_range)
            self.codes = self.target_scale.apply(codes)
            targets = self.codes[data.targets[:, 0].astype(int)]
        else:
            self.target_scale = Scale.fit(data.targets[known], target_range)
            targets = self.target_scale.apply(data.targets)
        self.largest_target = float(targets[known].max())

        shares = np.split(inputs, np.cumsum([len(rows) for rows in parts[:2]]))
        self.train, self.validation, self.generalisation = (
            Samples(share, targets[rows], rows) for share, rows in zip(shares, parts, strict=True)
        )

    @property
    def error_units(self) -> Array:
        """What turns each output's squared error into its target's own units."""
        return self.target_scale.factor**-2
