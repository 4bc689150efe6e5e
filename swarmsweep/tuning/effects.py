"""A surrogate's variance, split into the main effect of each axis and the interaction of each pair."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import combinations

import numpy as np

from swarmsweep.core.arrays import Array
from swarmsweep.tuning.surrogate import Surrogate

DRAWS = 400
MAX_MODES = {1: 24, 2: 8}  # along one axis: in a main effect, and in a pair
FOLDS = 8


@dataclass(frozen=True, eq=False)
class Effects:
    shares: dict[tuple[int, ...], Array]  # draws from the posterior, by the axes of the effect; () is all the rest
    curves: list[Array]  # for each axis, (draws, grid): its main effect


def _modes(model: Surrogate, axis: int) -> tuple[Array, Array]:
    """The axis's kernel as a sum of orthogonal functions, the largest first: on its grid, and at the observations."""
    grid = model.axes[axis].grid
    sizes, vectors = np.linalg.eigh(model.term(axis, grid, grid))
    kept = np.flatnonzero(sizes > 1e-9 * sizes.max())[::-1][: MAX_MODES[1]]
    roots = np.sqrt(sizes[kept])
    return vectors[:, kept] * roots, model.term(axis, model.x[:, axis], grid) @ vectors[:, kept] / roots


def _terms(modes: list[tuple[Array, Array]]) -> Iterator[tuple[tuple[int, ...], Array, Array]]:
    """For each effect: its axes, its functions at the observations, and the variance of each."""
    variances = [np.square(on_grid).mean(axis=0) for on_grid, _ in modes]
    for axis, (_, observed) in enumerate(modes):
        yield (axis,), observed, variances[axis]
    for a, b in combinations(range(len(modes)), 2):
        first, second = (modes[each][1][:, : MAX_MODES[2]] for each in (a, b))
        products = (first[:, :, None] * second[:, None]).reshape(len(first), -1)
        yield (a, b), products, np.outer(variances[a][: MAX_MODES[2]], variances[b][: MAX_MODES[2]]).ravel()


def effects(model: Surrogate) -> Effects:
    random, inverse = np.random.default_rng(0), np.linalg.inv(model.covariance)
    solved, modes = inverse @ model.y, [_modes(model, axis) for axis in range(len(model.axes))]
    variances, curves, explained = {}, [], 0.0
    for axes, functions, sizes in _terms(modes):
        mean = functions.T @ solved
        spreads, directions = np.linalg.eigh(np.eye(len(mean)) - functions.T @ inverse @ functions)
        draws = mean + (random.standard_normal((DRAWS, len(mean))) * np.sqrt(spreads.clip(0))) @ directions.T
        variances[axes], explained = np.square(draws) @ sizes, explained + np.square(mean) @ sizes
        if len(axes) == 1:
            curves.append(draws @ modes[axes[0]][0].T)
    on_grids = (model.term(j, model.x[:, j], axis.grid) for j, axis in enumerate(model.axes))
    whole = solved @ (reduce(np.multiply, (1 + each @ each.T / each.shape[1] for each in on_grids)) - 1) @ solved
    if len(model.axes) > 2:
        variances[()] = np.full(DRAWS, max(0.0, whole - explained))
    total = sum(variances.values())
    return Effects({axes: each / total for axes, each in variances.items()}, curves)


def held_out_fit(model: Surrogate) -> float:
    """R², when all observations of some points at a time are predicted from the others. Blocks get no credit."""
    _, points = np.unique(model.x, axis=0, return_inverse=True)
    folds, inverse = (
        np.random.default_rng(0).permutation(points.max() + 1)[points.ravel()] % FOLDS,
        np.linalg.inv(model.covariance),
    )
    solved = inverse @ model.y
    parts = (np.flatnonzero(folds == fold) for fold in np.unique(folds))
    errors = sum(np.square(np.linalg.solve(inverse[np.ix_(rows, rows)], solved[rows])).sum() for rows in parts)
    centred = model.y - (np.bincount(model.blocks, model.y) / np.bincount(model.blocks).clip(1))[model.blocks]
    return float(1 - errors / np.square(centred).sum())
