"""The one training loop."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from swarmsweep.trainer.arrays import Array
from swarmsweep.trainer.catalogue import shape_of
from swarmsweep.trainer.cost import group_size
from swarmsweep.trainer.data import Dataset, Split, categories_in_training
from swarmsweep.trainer.optimiser import Run
from swarmsweep.trainer.outcome import Outcome
from swarmsweep.trainer.routes import route_for
from swarmsweep.trainer.search import Search

UFUNC_BUFFER = 1024  # numpy copies broadcast rows shorter than its buffer: worth it only for short ones


class Training:
    """Runs of one shape, stepped together. Bits repeat only under one BLAS thread, which the caller sets."""

    def __init__(self, data: Dataset, runs: Sequence[Run], route: str | None = None) -> None:
        """`route` is taken if it is available. See `routes`."""
        self.route = route_for(data, runs[0].settings, route)
        self.outcomes: dict[int, Outcome] = {}  # by index in `runs`, as they finish
        self._data, self._runs = data, runs
        self._stepped = list(range(len(runs)))
        splits = {seed: Split(data, runs[0].settings, seed) for seed in {run.seed for run in runs}}
        self._search = Search(data, runs, [splits[run.seed] for run in runs], self.route)

    @property
    def iteration(self) -> int:
        return self._search.iteration

    @property
    def unfinished(self) -> list[int]:
        return [index for index in self._stepped if index not in self.outcomes]

    def advance(self, pause: Callable[[], bool] = lambda: False) -> bool:
        """Iterate to the end and return True, or return False after an iteration at which `pause` holds."""
        with np.errstate(all="ignore"):  # an overflowing swarm is a result
            np.setbufsize(UFUNC_BUFFER)  # until the errstate ends
            while len(self.outcomes) < len(self._runs):
                if ends := self._search.step():
                    self._conclude(ends)
                if pause():
                    break
        return len(self.outcomes) == len(self._runs)

    def _conclude(self, ends: Mapping[int, int]) -> None:
        for row, iterations in ends.items():
            if self._stepped[row] not in self.outcomes:
                self.outcomes[self._stepped[row]] = self._search.outcome(row, iterations)
        left = self.unfinished
        if 0 < len(left) <= len(self._stepped) * 2 // 3:  # runs that stopped early are stepped along until then
            rows = [self._stepped.index(index) for index in left]
            splits = [self._search.splits[row] for row in rows]
            search = Search(self._data, [self._runs[index] for index in left], splits, self.route)
            for new_row, row in enumerate(rows):
                search.restore(new_row, self._search.save(row))
            self._search, self._stepped = search, left

    def save(self, index: int) -> dict[str, Array]:
        return self._search.save(self._stepped.index(index))

    def restore(self, index: int, saved: Mapping[str, Array]) -> None:
        self._search.restore(self._stepped.index(index), saved)


def groups(data: Dataset, runs: Sequence[Run]) -> Iterator[list[int]]:
    """The indices of `runs`, in the groups that are best stepped together."""
    by_shape: dict[object, list[int]] = {}
    for index, (settings, seed, _) in sorted(enumerate(runs), key=lambda item: item[1].seed):  # to share their streams
        by_shape.setdefault((shape_of(settings), categories_in_training(data, settings, seed)), []).append(index)
    for indices in by_shape.values():
        parts = math.ceil(len(indices) / group_size(data, runs[indices[0]].settings))
        yield from (part.tolist() for part in np.array_split(indices, parts))


def train(data: Dataset, runs: Sequence[Run], route: str | None = None) -> list[Outcome]:
    """Train any runs on one data set to their end. Outcomes come in the order of `runs`."""
    outcomes: dict[int, Outcome] = {}
    for indices in groups(data, runs):
        training = Training(data, [runs[index] for index in indices], route)
        training.advance()
        outcomes |= {indices[row]: outcome for row, outcome in training.outcomes.items()}
    return [outcomes[index] for index in range(len(runs))]
