"""A data set: samples in their own units."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from swarmsweep.core.arrays import Array

TASKS = ("classification", "regression", "series")


def numbered_as_they_appear(values: Array) -> Array:
    _, first, which = np.unique(values, return_index=True, return_inverse=True)
    return first.argsort().argsort()[which]


@dataclass(frozen=True, eq=False)
class Dataset:
    """A class or category is its index among the labels, and a missing value is NaN."""

    task: str
    inputs: Array  # (samples, inputs)
    targets: Array  # (samples, targets)
    input_names: Sequence[str]
    target_names: Sequence[str]
    classes: Sequence[str] = ()
    categories: Sequence[Sequence[str]] = ()  # each input's labels, none for a number; empty if all are numbers
    lags: Sequence[int] = ()  # a series' inputs, as steps back from the target
    test_rows: int = 0  # the last ones, from a file of their own
    groups: Array | None = None  # of each row, numbered as they appear; no split parts a group
    # How its file was read, so that new rows are read alike. No part of its identity.
    missing: Sequence[Any] | None = None
    decimal: str | None = None

    def content(self) -> tuple[Any, *tuple[bytes, ...]]:
        description: list[Any] = [self.task, self.inputs.shape, self.input_names, self.target_names, self.classes]
        description += [self.categories] if self.categories else []
        description += [{"test_rows": self.test_rows}] if self.test_rows else []
        arrays = [self.inputs, self.targets, *([] if self.groups is None else [self.groups])]
        return description, *(values.astype("<f8").tobytes() for values in arrays)

    @property
    def categorical(self) -> list[bool]:
        return [bool(labels) for labels in self.categories] or [False] * self.inputs.shape[1]

    @property
    def coded_inputs(self) -> int:
        """A network's inputs, if training shows every category."""
        return sum(len(labels) or 1 for labels in self.categories) or self.inputs.shape[1]

    @cached_property
    def originals(self) -> Array:
        """For each row, the first one that equals it."""
        firsts = np.zeros(len(self.inputs), np.int64)
        for column in (*self.inputs.T, *self.targets.T):  # a few columns mostly tell all rows apart
            codes = np.unique(column, return_inverse=True)[1]
            _, first, which = np.unique(firsts * len(column) + codes, return_index=True, return_inverse=True)
            firsts = first[which]
            if len(first) == len(firsts):
                break
        return firsts

    @cached_property
    def groups_with_copies(self) -> Array:
        """Each row's group, where groups that share a copy of a row are one."""
        if self.groups is None:
            return numbered_as_they_appear(self.originals)
        from scipy.sparse import coo_array, csgraph

        shared = coo_array((np.ones(len(self.groups)), (self.groups, self.groups[self.originals])))
        shared.resize((self.groups.max() + 1,) * 2)
        return numbered_as_they_appear(csgraph.connected_components(shared, directed=False)[1][self.groups])
