"""A data set, and one run's split and scaled view of it."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from swarmsweep.trainer.arrays import Array
from swarmsweep.trainer.network import ACTIVATIONS, Network
from swarmsweep.trainer.parameters import Settings
from swarmsweep.trainer.streams import generator

INPUT_RANGE = (-2.0, 2.0)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Patterns in their own units. A classification's target is the index of its class in `classes`."""

    task: str  # classification, regression or series
    inputs: Array  # (patterns, inputs)
    targets: Array  # (patterns, 1)
    input_names: tuple[str, ...]
    target_names: tuple[str, ...]
    classes: tuple[str, ...] = ()


class Patterns(NamedTuple):
    """Scaled patterns, as the network sees them."""

    inputs: Array
    targets: Array
    rows: Array  # where they stand in the data set


class Scale(NamedTuple):
    """scaled = value * factor + offset, column by column."""

    factor: Array
    offset: Array

    @classmethod
    def fit(cls, values: Array, onto: tuple[float, float] | None) -> "Scale":
        if onto is None:
            return cls(np.ones(values.shape[1]), np.zeros(values.shape[1]))
        low, high = values.min(axis=0), values.max(axis=0)
        factor = (onto[1] - onto[0]) / np.where(high > low, high - low, 1)
        return cls(factor, sum(onto) / 2 - factor * (low + high) / 2)

    def apply(self, values: Array) -> Array:
        scaled: Array = values * self.factor + self.offset
        return scaled


def codebook(classes: int, encoding: str) -> Array:
    """Row k holds the targets of class k. Two classes need one output in every encoding."""
    codes = np.arange(classes)[:, None]
    if encoding == "single" or classes == 2:
        return codes.astype(float)
    if encoding == "binary":
        return ((codes >> np.arange(math.ceil(math.log2(classes)))) & 1).astype(float)
    return np.eye(classes)


def network_for(data: Dataset, settings: Settings) -> Network:
    targets = codebook(len(data.classes), settings["encoding"]) if data.classes else data.targets
    return Network(
        data.inputs.shape[1],
        settings["hidden"],
        targets.shape[1],
        settings["activation"],
        settings.get("steepness", 1.0),
    )


def split_sizes(patterns: int, settings: Settings) -> tuple[int, int, int]:
    """How many patterns train, validate and measure generalisation."""
    share = round(patterns * settings["train_fraction"])
    validation = round(share * settings["validation_fraction"])
    return share - validation, validation, patterns - share


class Split:
    """One seed's training, validation and generalisation patterns, with the scaling that made them."""

    def __init__(self, data: Dataset, settings: Settings, seed: int) -> None:
        order = np.arange(len(data.inputs))
        if settings["split"] == "shuffled":
            generator(seed, "split", settings["generator"]).shuffle(order)
        parts = np.split(order, np.cumsum(split_sizes(len(order), settings))[:2])
        known = parts[0] if settings["scale_on"] == "train" else order

        scaling = settings["scaling"]
        target_range = None if scaling == "none" else ACTIVATIONS[settings["activation"]].target_range
        self.input_scale = Scale.fit(data.inputs[known], INPUT_RANGE if scaling == "min_max" else None)
        self.codes: Array | None = None
        if data.classes:
            codes = codebook(len(data.classes), settings["encoding"])
            self.target_scale = Scale.fit(codes, target_range)
            self.codes = self.target_scale.apply(codes)
            targets = self.codes[data.targets[:, 0].astype(int)]
        else:
            self.target_scale = Scale.fit(data.targets[known], target_range)
            targets = self.target_scale.apply(data.targets)

        self.train, self.validation, self.generalisation = (
            Patterns(self.input_scale.apply(data.inputs[rows]), targets[rows], rows) for rows in parts
        )
        self.largest_target = float(targets[known].max())

    @property
    def error_unit(self) -> float:
        """What turns a mean squared error into the target's own units. All outputs share one scale."""
        return float(self.target_scale.factor[0] ** -2)
