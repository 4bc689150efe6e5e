"""All that a worker needs to decide a race, with no study file."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import msgspec

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.core.settings import Settings
from swarmsweep.core.versions import METHOD_VERSION
from swarmsweep.study.cell import Cell, format_config_id
from swarmsweep.study.resolve import resolve
from swarmsweep.study.tune import TUNING
from swarmsweep.trainer.limits import check_feasible
from swarmsweep.trainer.problem import ProblemData, problem_for
from swarmsweep.tuning.race import Race, Round
from swarmsweep.tuning.space import Point, Range

MAX_RACES = 5000
MAX_ROUNDS = 100_000

Datasets = Mapping[str, ProblemData]
Replicate = tuple[int, int, int]  # set, seed and fold


@dataclass(frozen=True)
class Entrant:
    """A data set's part in a race."""

    given: dict[str, Any]  # the untuned parameters
    racing: dict[str, Any]  # what keeps the race's runs off the held-out rows
    metric: str
    sign: int
    fold: int  # of the race's runs
    confirming_set: int | None  # of replicates; None where the race sees every row


@dataclass(frozen=True)
class RacePlan:
    levels: dict[str, Any]
    position: int  # of the tuned configuration
    dataset: str | None  # None: one winner for all
    fold: int | None  # the outer fold. None: the race whose winner is the study's choice
    entrants: dict[str, Entrant]
    space: dict[str, Range]
    start: list[Any] | None
    runs: int
    round_size: int
    seed: int
    first_seed: int
    confirming_runs: int
    plugins: dict[str, tuple[str, str]]  # the kind and version of each that a point may use
    method_version: int = METHOD_VERSION
    number: int = 0
    first_position: int = 0  # of its points, which lie MAX_RACES apart

    @classmethod
    def from_json(cls, text: str) -> RacePlan:
        return msgspec.json.decode(text, type=cls)

    def settings(self, datasets: Datasets, name: str, point: Point, racing: bool = True) -> Settings:
        entrant = self.entrants[name]
        layers = [entrant.given, dict(zip(self.space, point, strict=True)), entrant.racing if racing else {}]
        return resolve(datasets[name], layers)

    def check(self, datasets: Datasets, point: Point) -> None:
        for name in self.entrants:
            for racing in (False, True):
                check_feasible(name, problem_for(datasets[name], self.settings(datasets, name, point, racing)))

    def race(self, datasets: Datasets) -> Race:
        def allowed(point: Point) -> bool:
            with suppress(SwarmsweepError):
                self.check(datasets, point)
                return True
            return False

        def effect(point: Point) -> Point:
            """Without the values that do not apply."""
            with suppress(SwarmsweepError):
                found = [self.settings(datasets, name, point) for name in self.entrants]
                applies = (any(key in settings for settings in found) for key in self.space)
                return tuple(value if used else ... for value, used in zip(point, applies, strict=True))
            return point

        each = len(self.entrants)
        start = None if self.start is None else tuple(self.start)
        return Race(self.space, self.runs // each, -(-self.round_size // each), self.seed, start, allowed, effect)

    def round_cells(self, datasets: Datasets, history: Sequence[Round]) -> tuple[list[Cell], list[Replicate]]:
        """Of the last round. Each set of replicates has a number below zero, where no study has its own."""
        index = {point: n for n, point in enumerate(dict.fromkeys(p for each in history for p in each.points))}
        sets = {
            fold: -2 * (self.number * MAX_ROUNDS + len(history)) - bool(fold)
            for fold in {entrant.fold for entrant in self.entrants.values()}
        }
        own, cells = {name: level for name, level in self.levels.items() if name != TUNING}, []
        for point in history[-1].points:
            levels, position = (
                dict(zip(self.space, point, strict=True)) | own,
                self.first_position + MAX_RACES * index[point],
            )
            for name, entrant in self.entrants.items():
                settings, place = self.settings(datasets, name, point), (sets[entrant.fold], len(history), self.number)
                cells.append(Cell(name, position, format_config_id(levels), levels, settings, settings.shape, *place))
        return cells, [(key, self.first_seed + n, fold) for fold, key in sets.items() for n in history[-1].seeds]

    def confirming_cells(self, datasets: Datasets, winner: Point) -> Iterator[Cell]:
        for name, entrant in self.entrants.items():
            if entrant.confirming_set is not None:
                settings, place = self.settings(datasets, name, winner, False), (entrant.confirming_set, self.fold or 0)
                yield Cell(
                    name, self.position, format_config_id(self.levels), self.levels, settings, settings.shape, *place
                )
