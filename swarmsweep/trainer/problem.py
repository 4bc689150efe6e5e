"""The contract between the training loop and what it minimises. Shapes: R runs, N candidates, D dimensions."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from swarmsweep.core.arrays import Array
from swarmsweep.core.registry import registry
from swarmsweep.core.settings import Settings
from swarmsweep.trainer.optimiser import Run
from swarmsweep.trainer.outcome import Solution


class ProblemData(Protocol):
    """A dataclass of arrays and JSON values, such as a data set. Its task names its problem in the registry."""

    @property
    def task(self) -> str: ...

    def content(self) -> tuple[Any, *tuple[bytes, ...]]:
        """What identifies it: a description that JSON can hold, then any bytes."""


@dataclass(frozen=True)
class SwarmSnapshot:
    iteration: int  # from 1
    weights: Array  # (R, members, D): the best so far
    positions: Array | None  # (R, particles, D); None without a swarm


class Workload(NamedTuple):
    """Nanoseconds and array sizes, roughly. They size groups and batches, and no result depends on them."""

    evaluation: float = 0  # of one candidate
    tracing: float = 0  # in each iteration
    setup: float = 0
    values_per_candidate: int = 0
    values_per_run: int = 0


class Objective(ABC):
    """A problem, set up for a group of runs. One run's numbers never depend on the others."""

    traced: Sequence[str] = ()  # the measures that `trace` gives
    e_t_factor: Array | float = 1.0  # unless e_t is among them, it is the objective times this
    bounds: tuple[Array, Array] | None = None
    terms = 1  # in the mean that the objective is

    @abstractmethod
    def start(self, run: int, source: np.random.Generator, count: int) -> Array:
        """(count, D) starting positions for one run."""

    @abstractmethod
    def evaluate(self, candidates: Array, gradients: Array | None = None) -> Array:
        """The objective (R, N) of `candidates` (R, N, D). If `gradients` is given, also fill it."""

    def trace(self, name: str, best: Array) -> Array:
        """A traced measure (R, n) of the best members at n iterations, (R, n * members, D)."""
        raise NotImplementedError

    def snapshot(self, iteration: int, best: Array, positions: Array | None) -> SwarmSnapshot:
        """What optional measures see."""
        return SwarmSnapshot(iteration, best, positions)

    def solution(self, run: int, best: Array) -> Solution:
        """Judge a finished run's best members, (members, D). A traced measure that is left out keeps its last value."""
        return Solution({}, [{} for _ in best], {})


class Problem(ABC):
    """What is minimised, under one run's settings. It is cheap to make."""

    data_type: ClassVar[type]
    settings_type: ClassVar[type[Settings]] = Settings
    dimensions: int

    def __init__(self, data: Any, settings: Any) -> None:
        self.data, self.settings = data, settings

    @abstractmethod
    def objective(self, runs: Sequence[Run], route: str | None) -> Objective: ...

    @classmethod
    def defaults(cls, data: Any, given: Mapping[str, Any]) -> dict[str, Any]:
        """Those that depend on the data or on other given values."""
        return {}

    @classmethod
    def expanded(cls, data: Any, given: Mapping[str, Any]) -> Mapping[str, Any]:
        """With each shorthand written out."""
        return given

    def check(self, name: str) -> None:  # noqa: B027
        """Raise SwarmsweepError if the settings cannot work on this data, which is called `name`."""

    def group_key(self, run: Run) -> Hashable:
        """Runs of one shape are stepped together only if this is equal too."""
        return None

    def route(self, wanted: str | None = None) -> str | None:
        """Which of several ways of computing to take, where these round differently."""
        return None

    def workload(self, timed: bool) -> Workload:
        """On this machine if `timed`, and else at the reference speed."""
        return Workload()

    def extra_bytes(self) -> dict[str, int]:
        """A run's memory besides its swarm, by what makes it large."""
        return {}


def problem_type(task: str) -> type[Problem]:
    return registry.components["problem"][task]


def problem_for(data: ProblemData, settings: Settings) -> Problem:
    return problem_type(data.task)(data, settings)
