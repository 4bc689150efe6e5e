"""A data set, and one run's split and scaled view of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from swarmsweep.trainer.arrays import Array
from swarmsweep.trainer.coding import Coding, Scale, codebook
from swarmsweep.trainer.network import Network, output_activation
from swarmsweep.trainer.parameters import Settings
from swarmsweep.trainer.streams import generator

INPUT_RANGE = (-2.0, 2.0)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Patterns in their own units. A class or category is its index among the labels, and a gap is NaN."""

    task: str  # classification, regression or series
    inputs: Array  # (patterns, inputs)
    targets: Array  # (patterns, targets)
    input_names: Sequence[str]
    target_names: Sequence[str]
    classes: Sequence[str] = ()
    categories: Sequence[Sequence[str]] = ()  # each input's labels, none for a number; empty if all are numbers

    @property
    def categorical(self) -> list[bool]:
        return [bool(labels) for labels in self.categories] or [False] * self.inputs.shape[1]

    @property
    def most_inputs(self) -> int:
        """A network's inputs, if training shows every category."""
        return sum(len(labels) or 1 for labels in self.categories) or self.inputs.shape[1]


class Patterns(NamedTuple):
    """Scaled patterns, as the network sees them."""

    inputs: Array
    targets: Array
    rows: Array  # where they stand in the data set


def network_for(data: Dataset, settings: Settings, inputs: int | None = None) -> Network:
    targets = codebook(len(data.classes), settings["encoding"]) if data.classes else data.targets
    return Network.of(inputs or data.most_inputs, targets.shape[1], settings)


def split_sizes(patterns: int, settings: Settings) -> tuple[int, int, int]:
    """How many patterns train, validate and measure generalisation."""
    share = round(patterns * settings["train_fraction"])
    validation = round(share * settings["validation_fraction"])
    return share - validation, validation, patterns - share


def split_rows(patterns: int, settings: Settings, seed: int) -> list[Array]:
    order = np.arange(patterns)
    if settings["split"] == "shuffled":
        generator(seed, "split", settings["generator"]).shuffle(order)
    return np.split(order, np.cumsum(split_sizes(patterns, settings))[:2])


def categories_in_training(data: Dataset, settings: Settings, seed: int) -> int:
    """Runs whose counts differ have networks of different widths."""
    if not data.categories:
        return 0
    rows, columns = split_rows(len(data.inputs), settings, seed)[0], np.flatnonzero(data.categorical)
    coding = Coding.learn(data.inputs[np.ix_(rows, columns)], [True] * len(columns))
    return sum(len(levels or ()) for levels in coding.levels)


class Split:
    """One seed's training, validation and generalisation patterns, with the coding that made them."""

    def __init__(self, data: Dataset, settings: Settings, seed: int) -> None:
        parts = split_rows(len(data.inputs), settings, seed)
        order, scaling = np.concatenate(parts), settings["scaling"]
        known = parts[0] if settings["scale_on"] == "train" else order

        inputs = data.inputs[order].astype(float, copy=False)  # the one copy: it is scaled in place
        self.coding = Coding.learn(inputs[: len(parts[0])], data.categorical)
        inputs = self.coding.apply(inputs)
        # An input that is constant in training stays so: the network could learn nothing of its effect.
        input_range = INPUT_RANGE if scaling == "min_max" else None
        self.input_scale = Scale.fit(inputs[: len(known)], input_range, flat_width=np.inf)
        self.input_scale.apply(inputs, out=inputs)

        target_range = None if scaling == "none" else output_activation(settings).target_range
        self.codes: Array | None = None
        if data.classes:
            codes = codebook(len(data.classes), settings["encoding"])
            self.target_scale = Scale.fit(codes, target_range)
            self.codes = self.target_scale.apply(codes)
            targets = self.codes[data.targets[:, 0].astype(int)]
        else:
            self.target_scale = Scale.fit(data.targets[known], target_range)
            targets = self.target_scale.apply(data.targets)
        self.largest_target = float(targets[known].max())

        shares = np.split(inputs, np.cumsum([len(rows) for rows in parts[:2]]))
        self.train, self.validation, self.generalisation = (
            Patterns(share, targets[rows], rows) for share, rows in zip(shares, parts, strict=True)
        )

    @property
    def error_units(self) -> Array:
        """What turns each output's squared error into its target's own units."""
        units: Array = self.target_scale.factor**-2
        return units
