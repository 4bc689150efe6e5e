"""The one training loop."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from swarmsweep.core.arrays import Array
from swarmsweep.trainer import checkpoint
from swarmsweep.trainer.cost import group_size
from swarmsweep.trainer.optimiser import Run, optimiser_of
from swarmsweep.trainer.outcome import Outcome
from swarmsweep.trainer.problem import Problem, ProblemData, problem_for
from swarmsweep.trainer.search import Search

UFUNC_BUFFER = 1024  # numpy copies broadcast rows shorter than its buffer: worth it only for short ones


class Training:
    """Runs of one shape, stepped together. Bits repeat only under one BLAS thread, which the caller sets."""

    def __init__(self, data: ProblemData, runs: Sequence[Run], route: str | None = None) -> None:
        """`route` is taken if it is available, as when a run is resumed or replayed."""
        self._problem, self._runs = problem_for(data, runs[0].settings), runs
        self.route = self._problem.route(route)
        self.resumable = optimiser_of(runs[0].settings).state is not None
        self.outcomes: dict[int, Outcome] = {}  # by index in `runs`, as they finish
        self._start(list(range(len(runs))))

    def _start(self, indices: list[int]) -> None:
        runs = [self._runs[index] for index in indices]
        self._search, self._stepped = Search(self._problem.objective(runs, self.route), runs), indices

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
        if self.resumable and 0 < len(left) <= len(self._stepped) * 2 // 3:  # until then, stopped runs step along
            earlier, rows = self._search, [self._stepped.index(index) for index in left]
            self._start(left)
            for index, row in zip(left, rows, strict=True):
                self.restore(index, checkpoint.save(earlier, row))

    def save(self, index: int) -> dict[str, Array]:
        return checkpoint.save(self._search, self._stepped.index(index))

    def restore(self, index: int, saved: Mapping[str, Array]) -> None:
        checkpoint.restore(self._search, self._stepped.index(index), saved)


def groups(data: ProblemData, runs: Sequence[Run]) -> Iterator[list[int]]:
    """The indices of `runs`, in the groups that are best stepped together."""
    problems: dict[object, Problem] = {}
    alike: dict[tuple[object, object], list[int]] = {}
    for index, run in sorted(enumerate(runs), key=lambda item: item[1].replicate):  # to share their streams
        if (shape := run.settings.shape) not in problems:
            problems[shape] = problem_for(data, run.settings)
        alike.setdefault((shape, problems[shape].group_key(run)), []).append(index)
    for (key, _), indices in alike.items():
        parts = math.ceil(len(indices) / group_size(problems[key]))
        yield from (part.tolist() for part in np.array_split(indices, parts))


def train(data: ProblemData, runs: Sequence[Run], route: str | None = None) -> list[Outcome]:
    """Train any runs on one data set to their end. Outcomes come in the order of `runs`."""
    outcomes: dict[int, Outcome] = {}
    for indices in groups(data, runs):
        training = Training(data, [runs[index] for index in indices], route)
        training.advance()
        outcomes |= {indices[row]: outcome for row, outcome in training.outcomes.items()}
    return [outcomes[index] for index in range(len(runs))]
