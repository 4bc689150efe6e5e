"""An iterated race. Each round follows from the scores of the earlier ones alone.

In a round, every point runs on the same new seeds. A surrogate then pools all rounds: points that it finds beaten are
dropped, the others run again, and new points near the best take the free places. The budget only says where this
stops, so a larger one continues the same race.
"""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from swarmsweep.core.arrays import Array
from swarmsweep.tuning.space import Point, Space, size_of, sobol_shares
from swarmsweep.tuning.surrogate import Axis, Surrogate

FIRST_POINTS_PER_RANGE = 4
GROWTH = 1 / 3  # a round spends at least this share of all before it, so that a large budget needs few rounds
POINTS_PER_SEED = 6  # a round's shape
SURVIVING_SHARE = 1 / 3
BEATEN_AT = 1.28  # standard deviations: the leader is better with a chance of 90%
FAIR_TRIAL = 16  # runs
CANDIDATES = 160
RANDOM_SHARE = 0.2  # of the candidates; the others lie near a survivor
STEP_SIZES = (0.04, 0.4)
MAX_OBSERVATIONS = 400  # the surrogate sees the latest
DIGITS = 3
GRID = 16


class Round(NamedTuple):
    points: list[Point]
    seeds: range  # counted from the race's first
    last: bool = False  # the budget ends with it
    scores: Array | None = None  # (points, seeds, data sets); lower is better, and NaN the worst

    @property
    def cost(self) -> int:
        """Runs on each data set."""
        return len(self.points) * len(self.seeds)


def first_size(space: Space) -> int:
    return int(min(size_of(space), FIRST_POINTS_PER_RANGE * (len(space) + 1)))


def least_budget(space: Space) -> int:
    """The first round, and enough to try its best points again."""
    return first_size(space) + max(4, first_size(space) // 2)


def axes_of(space: Space) -> list[Axis]:
    """A grid has the middles of equal parts of the unit interval."""
    counts = [int(len(each.choices) or GRID) for each in space.values()]
    return [Axis((np.arange(n) + 0.5) / n, not each.choices) for n, each in zip(counts, space.values(), strict=True)]


def _normal_scores(values: Array) -> Array:
    """By rank, so that neither a diverged run nor a data set's unit counts for more than its place."""
    _, inverse, counts = np.unique(np.where(np.isnan(values), np.inf, values), return_inverse=True, return_counts=True)
    middles = (counts.cumsum() - counts / 2) / len(values)
    return np.array([*map(NormalDist().inv_cdf, middles)])[inverse]


@dataclass(frozen=True)
class Race:
    space: Space
    budget: int  # runs on each data set
    round_size: int  # the same, at least, in a later round
    seed: int = 0
    start: Point | None = None  # the untuned values, if they lie in the space
    allowed: Callable[[Point], bool] = lambda _: True
    effect: Callable[[Point], Hashable] = lambda point: point  # equal for points that would be the same runs

    def shares(self, points: Iterable[Point]) -> Array:
        return np.array([[each.share(v) for each, v in zip(self.space.values(), p, strict=True)] for p in points])

    def _points(self, shares: Iterable[Sequence[float]]) -> Iterator[Point]:
        ranges = [(each, each.digits(DIGITS)) for each in self.space.values()]
        return (tuple(each.value(s, digits) for (each, digits), s in zip(ranges, row, strict=True)) for row in shares)

    def _spread(self, count: int) -> Iterator[Point]:
        shift = np.random.default_rng(self.seed).random(len(self.space))
        return self._points(((shift + row) % 1).tolist() for row in sobol_shares(len(self.space), count))

    def surrogate(self, history: Sequence[Round]) -> Surrogate:
        tables = [each.scores.reshape(each.cost, -1) for each in history if each.scores is not None]
        scores = np.apply_along_axis(_normal_scores, 0, np.concatenate(tables)).mean(axis=1)
        repeats = np.array([len(each.seeds) for each in history for _ in each.points])
        means = np.add.reduceat(scores, repeats.cumsum() - repeats) / repeats
        blocks = np.array([number for number, each in enumerate(history) for _ in each.points])
        x = self.shares(point for each in history for point in each.points)
        latest = slice(-max(MAX_OBSERVATIONS, len(history[-1].points)), None)
        y = (means - means[latest].mean()) / (means[latest].std().round(9) or 1)
        return Surrogate(axes_of(self.space), x[latest], y[latest], blocks[latest], repeats[latest]).fitted(passes=2)

    def survivors(self, history: Sequence[Round], model: Surrogate) -> list[Point]:
        """Those of the last round that are not beaten, the best first. Ties go by their order in it."""
        points = history[-1].points
        mean, covariance = model.posterior(self.shares(points))
        order = mean.round(9).argsort(kind="stable")
        variance = covariance.diagonal() + covariance[order[0], order[0]] - 2 * covariance[order[0]]
        unbeaten = mean - mean[order[0]] <= BEATEN_AT * np.sqrt(variance.clip(0)) + 1e-9
        return [points[index] for index in order if unbeaten[index]]

    def leader(self, history: Sequence[Round]) -> Point:
        return self.survivors(history, self.surrogate(history))[0]

    def _proposals(self, model: Surrogate, survivors: list[Point], random: np.random.Generator) -> Iterator[Point]:
        """By Thompson sampling among candidates: each is the best that is left in one draw from the surrogate."""
        shape = CANDIDATES, len(self.space)
        parents = self.shares(survivors)[(random.random(CANDIDATES) ** 2 * len(survivors)).astype(int)]
        steps = np.geomspace(*STEP_SIZES, CANDIDATES)[:, None] * random.standard_normal(shape)
        anew = (random.random((CANDIDATES, 1)) < RANDOM_SHARE) | (
            np.array([bool(each.choices) for each in self.space.values()]) & (random.random(shape) < RANDOM_SHARE)
        )
        shares = np.where(anew, random.random(shape), (parents + steps).clip(0, 1))
        candidates = list(dict.fromkeys(self._points(shares.tolist())))
        mean, covariance = model.posterior(self.shares(candidates))
        factor = np.linalg.cholesky(covariance + 1e-4 * np.eye(len(candidates)))
        for _ in candidates:
            mean[best := (mean + factor @ random.standard_normal(len(mean))).argmin()] = np.inf
            yield candidates[best]

    def _new(self, offered: Iterable[Point], history: Sequence[Round]) -> Iterator[Point]:
        seen = set(map(self.effect, {point for each in history for point in each.points}))
        for point in offered:
            if (effect := self.effect(point)) not in seen:
                seen.add(effect)
                if self.allowed(point):
                    yield point

    def _second_chances(self, history: Sequence[Round], model: Surrogate, running: Sequence[Point]) -> list[Point]:
        """For a space with nothing new left. A few runs among a few points prove little, and a leader needs a rival."""
        runs = Counter[Point]()
        for each in history:
            runs.update(dict.fromkeys(each.points, len(each.seeds)))
        if not (dropped := [point for point in runs if point not in running]):
            return []
        dropped = [dropped[index] for index in model.posterior(self.shares(dropped))[0].round(9).argsort(kind="stable")]
        return [point for point in dropped if runs[point] < FAIR_TRIAL] or dropped[: len(running) < 2]

    def next_round(self, history: Sequence[Round]) -> Round | None:
        """None once the budget is spent, or if the space has only one point that can run."""
        if not history:
            offered = chain(filter(None, [self.start]), self._spread(50 * first_size(self.space)))
            return Round(list(islice(self._new(offered, history), first_size(self.space))), range(1))
        spent = sum(each.cost for each in history)
        if (left := self.budget - spent) < 2 or history[-1].last:
            return None
        width = max(self.round_size, int(GROWTH * spent))
        places = max(2, width // max(2, round(math.sqrt(width / POINTS_PER_SEED))))
        model = self.surrogate(history)
        survivors, kept = self.survivors(history, model), max(2, round(SURVIVING_SHARE * places))
        new = self._new(
            self._proposals(model, survivors[:kept], np.random.default_rng([self.seed, len(history)])), history
        )
        points = list(islice(chain(survivors[:kept], new, survivors[kept:]), places))
        if len(points) < places:
            points = [*points, *self._second_chances(history, model, points)][:places]
        if len(points) < 2:
            return None
        # The budget may leave only a part of the round, with the survivors in it.
        seeds = min(planned := max(2, width // len(points)), max(1, left // min(len(points), kept)))
        first = history[-1].seeds.stop
        return Round(points[: left // seeds], range(first, first + seeds), len(points) * planned >= left)
