"""A data set, and one run's split and scaled view of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from swarmsweep.core.arrays import Array
from swarmsweep.core.registry import registry
from swarmsweep.trainer.problems.network.architecture import Network
from swarmsweep.trainer.problems.network.coding import Coding, Scale, codebook
from swarmsweep.trainer.problems.network.settings import NetworkSettings
from swarmsweep.trainer.streams import generator

TASKS = ("classification", "regression", "series")
INPUT_RANGE = (-2.0, 2.0)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Samples in their own units. A class or category is its index among the labels, and a missing value is NaN."""

    task: str
    inputs: Array  # (samples, inputs)
    targets: Array  # (samples, targets)
    input_names: Sequence[str]
    target_names: Sequence[str]
    classes: Sequence[str] = ()
    categories: Sequence[Sequence[str]] = ()  # each input's labels, none for a number; empty if all are numbers
    lags: Sequence[int] = ()  # a series' inputs, as steps back from the target
    # How its file was read, so that new rows are read alike. No part of its identity.
    missing: Sequence[Any] | None = None
    decimal: str | None = None

    def content(self) -> tuple[Any, bytes, bytes]:
        description: list[Any] = [self.task, self.inputs.shape, self.input_names, self.target_names, self.classes]
        description += [self.categories] if self.categories else []
        return description, self.inputs.astype("<f8").tobytes(), self.targets.astype("<f8").tobytes()

    @property
    def categorical(self) -> list[bool]:
        return [bool(labels) for labels in self.categories] or [False] * self.inputs.shape[1]

    @property
    def coded_inputs(self) -> int:
        """A network's inputs, if training shows every category."""
        return sum(len(labels) or 1 for labels in self.categories) or self.inputs.shape[1]


class Samples(NamedTuple):
    """Scaled samples, as the network sees them."""

    inputs: Array
    targets: Array
    rows: Array  # where they stand in the data set


def network_for(data: Dataset, settings: NetworkSettings, inputs: int | None = None) -> Network:
    targets = codebook(len(data.classes), settings.encoding) if data.classes else data.targets
    return Network.of(inputs or data.coded_inputs, targets.shape[1], settings)


def split_sizes(samples: int, settings: NetworkSettings) -> tuple[int, int, int]:
    """How many samples train, validate and measure generalisation."""
    share = round(samples * settings.train_fraction)
    validation = round(share * settings.validation_fraction)
    return share - validation, validation, samples - share


def _shuffled(data: Dataset, settings: NetworkSettings, seed: int, fold: int) -> Array:
    return generator(seed, "split", settings.generator).permutation(len(data.inputs))


SPLITTERS = {"shuffled": _shuffled, "ordered": lambda data, *_: np.arange(len(data.inputs))}
"""Each gives the rows of a replicate in the order training, validation, generalisation."""


def split_rows(data: Dataset, settings: NetworkSettings, seed: int, fold: int) -> list[Array]:
    order = registry.components["splitter"][settings.split](data, settings, seed, fold)
    return np.split(order, np.cumsum(split_sizes(len(order), settings))[:2])


def categories_in_training(data: Dataset, settings: NetworkSettings, seed: int, fold: int) -> int:
    """Runs whose counts differ have networks of different widths."""
    if not data.categories:
        return 0
    rows, columns = split_rows(data, settings, seed, fold)[0], np.flatnonzero(data.categorical)
    coding = Coding.learn(data.inputs[np.ix_(rows, columns)], [True] * len(columns))
    return sum(len(levels or ()) for levels in coding.levels)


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
