"""Which rows train, validate and measure generalisation. Units are dealt out: single rows, or groups kept whole."""

import numpy as np

from swarmsweep.core.arrays import Array
from swarmsweep.trainer.problems.network.dataset import Dataset
from swarmsweep.trainer.problems.network.settings import NetworkSettings
from swarmsweep.trainer.streams import generator

NUMERIC_STRATA = 10
INNER_TRAIN_FRACTION = 2 / 3


def units_of(data: Dataset, settings: NetworkSettings) -> Array | None:
    """Each row's unit, numbered as they first appear. None if every row is its own."""
    return data.groups_with_copies if settings.copies == "together" else data.groups


def _unit_count(data: Dataset, units: Array | None) -> int:
    rows = len(data.inputs) - data.test_rows
    return rows if units is None else int(units[:rows].max()) + 1


def _chained(data: Dataset, settings: NetworkSettings) -> bool:
    return data.task == "series" and settings.split == "ordered"


def _outer_sizes(data: Dataset, settings: NetworkSettings, fold: int) -> tuple[int, int]:
    """The units that may be learnt from, and those held out."""
    count = _unit_count(data, units_of(data, settings))
    if not settings.folds:
        return (share := round(count * settings.train_fraction)), count - share
    if _chained(data, settings):
        held_out = count // (settings.folds + 1)
        return count - (settings.folds - fold) * held_out, held_out
    return count - (held_out := len(range(fold, count, settings.folds))), held_out


def split_sizes(data: Dataset, settings: NetworkSettings, fold: int = 0) -> tuple[int, int, int]:
    """How many units train, validate and measure generalisation, and the rows of a test file."""
    share, held_out = _outer_sizes(data, settings, fold)
    held_out += data.test_rows
    if settings.inner_split:
        share -= (held_out := share - round(share * INNER_TRAIN_FRACTION))
    validation = round(share * settings.validation_fraction)
    return share - validation, validation, held_out


def training_rows(data: Dataset, settings: NetworkSettings) -> int:
    """Of the largest fold. With groups it is an estimate."""
    units = split_sizes(data, settings, (settings.folds or 1) - 1)[0]
    return units * (len(data.inputs) - data.test_rows) // _unit_count(data, units_of(data, settings))


def _strata(data: Dataset, units: Array | None) -> Array:
    """Each unit's class, or the tenth of the target's values that it lies in. A group goes by its first row."""
    targets = data.targets[: len(data.inputs) - data.test_rows, 0]
    if not data.classes:
        targets = np.sort(targets).searchsorted(targets) * NUMERIC_STRATA // len(targets)
    return targets if units is None else targets[np.unique(units[: len(targets)], return_index=True)[1]]


def _places(order: Array, strata: Array) -> Array:
    """Where each unit would stand if they were sorted by stratum."""
    return strata[order].argsort(kind="stable").argsort()


def _hold_out(order: Array, count: int, strata: Array | None) -> tuple[Array, Array]:
    """The rest, and `count` units: the last ones, or else evenly spaced through the strata."""
    if strata is None:
        return order[: len(order) - count], order[len(order) - count :]
    taken = (_places(order, strata) * count + len(order) // 2) % len(order) < count
    return order[~taken], order[taken]


def split_rows(data: Dataset, settings: NetworkSettings, seed: int, fold: int) -> list[Array]:
    """The rows of a replicate's training, validation and generalisation samples. A group's rows lie together."""
    units = units_of(data, settings)
    share, held_out = _outer_sizes(data, settings, fold)
    _, validation, inner_held_out = split_sizes(data, settings, fold)

    def shuffled(order: Array, seed: int) -> Array:
        ordered = settings.split == "ordered"
        return order if ordered else order[generator(seed, "split", settings.generator).permutation(len(order))]

    order = shuffled(np.arange(_unit_count(data, units)), seed if settings.split_seed is None else settings.split_seed)
    strata = _strata(data, units) if settings.split == "stratified" else None

    if not settings.folds:
        rest, tested = _hold_out(order, held_out, strata)
    elif _chained(data, settings):
        rest, tested, _ = np.split(order, [share, share + held_out])
    else:
        folds = np.arange(len(order)) % settings.folds
        folds = np.sort(folds) if strata is None else folds[_places(order, strata)]
        rest, tested = order[folds != fold], order[folds == fold]
    if settings.inner_split:
        rest, tested = _hold_out(shuffled(rest, seed), inner_held_out, strata)
    parts = [*_hold_out(rest, validation, strata), tested]
    if units is not None:
        parts = [_rows_of(part, units[: len(units) - data.test_rows]) for part in parts]
    if data.test_rows and not settings.inner_split:
        rows = np.arange(len(data.inputs) - data.test_rows, len(data.inputs))
        parts[2] = rows if units is None else rows[units[rows].argsort(kind="stable")]
    return parts


def _rows_of(chosen: Array, units: Array) -> Array:
    places = np.full(units.max() + 1, len(chosen))
    places[chosen] = np.arange(len(chosen))
    return places[units].argsort(kind="stable")[: np.count_nonzero(places[units] < len(chosen))]


def halves(rows: Array, units: Array | None) -> tuple[slice, slice]:
    """Two parts of `rows` that share no group, so that one can pick and the other judge. The first may be empty."""
    edges = np.arange(len(rows)) if units is None else np.flatnonzero(np.diff(units[rows], prepend=-1))
    middle = edges[abs(edges[1:] - len(rows) // 2).argmin() + 1] if len(edges) > 1 else 0
    return slice(middle), slice(middle, None)
