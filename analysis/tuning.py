"""The races of a tuned study: how far each is, what it has chosen, and how it got there."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from swarmsweep.analysis.table import Table
from swarmsweep.core.formatting import format_number, join_names
from swarmsweep.db.races import POINT, StoredRace
from swarmsweep.study.cell import format_config_id
from swarmsweep.study.race_plan import RacePlan
from swarmsweep.tuning import history
from swarmsweep.tuning.race import Round
from swarmsweep.tuning.space import Point

ALL = "all"  # in place of a data set's name
FLATTERED = "It is measured on the rows that chose it, so it flatters; the confirming runs give the honest score."


class Standing(NamedTuple):
    """After a round."""

    round: int
    runs: int  # so far
    points: int
    survivors: int
    leader: Point
    best: float  # the leader's mean over all of its runs so far


@dataclass(frozen=True, eq=False)
class RaceState:
    stored: StoredRace
    plan: RacePlan
    rounds: Sequence[Round]
    winner: Point | None

    @classmethod
    def of(cls, stored: StoredRace) -> RaceState:
        winner = None if stored.winner is None else tuple(json.loads(stored.winner)[POINT])
        return cls(stored, RacePlan.from_json(stored.plan), history.from_json(stored.history), winner)

    @property
    def dataset(self) -> str:
        return self.stored.dataset or ALL

    @property
    def metrics(self) -> list[str]:
        return list(dict.fromkeys(each.metric for each in self.plan.entrants.values()))

    def _mean(self, point: Point, rounds: Sequence[Round]) -> float:
        """Over several data sets it is geometric, where it can be."""
        own = [
            each.scores[each.points.index(point)] for each in rounds if point in each.points and each.scores is not None
        ]
        means = np.concatenate(own).mean(axis=0) * [each.sign for each in self.plan.entrants.values()]
        return float(np.exp(np.log(means).mean()) if (means > 0).all() else means.mean())

    def standings(self) -> list[Standing]:
        """A round's leader heads the next one."""
        following = [each.points for each in self.rounds[1:]] + ([] if self.winner is None else [[self.winner]])
        found, spent = [], 0
        for number, (each, later) in enumerate(zip(self.rounds, following, strict=False), start=1):
            spent += each.cost * len(self.plan.entrants)
            survivors, best = len(set(later) & set(each.points)), self._mean(later[0], self.rounds[:number])
            found.append(Standing(number, spent, len(each.points), survivors, later[0], best))
        return found

    def named(self, point: Point) -> str:
        return format_config_id(dict(zip(self.plan.space, point, strict=True)))


def states(stored: Iterable[StoredRace]) -> list[RaceState]:
    """Of the races that have something to tune."""
    return [state for state in map(RaceState.of, stored) if state.plan.space]


def _names(race: RaceState) -> dict[str, object]:
    return {"dataset": race.dataset, "configuration": race.stored.config_id, "fold": race.stored.fold}


def _table(name: str, title: str, caption: str, rows: list[dict[str, object]]) -> Table:
    data = pd.DataFrame(rows, dtype=object).dropna(axis=1, how="all")
    plain = set(data["configuration"]) == {"default"}
    return Table.of(name, title, caption, data.drop(columns=["configuration"] * plain))


def progress_table(races: Sequence[RaceState]) -> Table:
    rows = []
    for race in races:
        row = {**_names(race), "rounds": len(race.rounds), "runs": f"{race.stored.runs_spent:,}/{race.plan.runs:,}"}
        row["state"] = "racing" if race.winner is None else "decided"
        for last in race.standings()[-1:]:
            row |= {"survivors": f"{last.survivors} of {last.points}", "best so far": last.best}
            row["leader"] = race.named(last.leader)
        rows.append(row)
    metrics = join_names(dict.fromkeys(name for race in races for name in race.metrics))
    caption = "Each race, with the survivors of its last finished round. "
    caption += f"Best so far is the leader's mean {metrics}. {FLATTERED}"
    return _table("races", "Races", caption, rows)


def winners_table(races: Sequence[RaceState]) -> Table | None:
    rows = [
        _names(race)
        | {key: "none" if value is None else value for key, value in zip(race.plan.space, race.winner, strict=True)}
        for race in races
        if race.winner is not None
    ]
    caption = "The parameters that each race chose."
    if any(row["fold"] is not None for row in rows):
        caption += " Each fold is scored with its own winner. A row without a fold is the choice on all rows."
    return _table("winners", "Winners", caption, rows) if rows else None


def rounds_table(races: Sequence[RaceState]) -> Table | None:
    rows = [
        _names(race) | each._asdict() | {"leader": race.named(each.leader)}
        for race in races
        for each in race.standings()
    ]
    caption = f"Each round's points, how many went on, and the mean of its leader over its runs so far. {FLATTERED}"
    return _table("rounds", "Rounds", caption, rows) if rows else None


def describe(races: Sequence[RaceState], not_raced: Sequence[str], ranges: bool = False) -> str:
    """For a caption or, with the ranges, for a methods paragraph."""
    if not races:
        return ""
    low, high = (format_number(pick(race.plan.runs for race in races)) for pick in (min, max))
    scopes = dict.fromkeys("each problem" if race.stored.dataset else "all problems at once" for race in races)
    text = f"Parameters were tuned for {' or '.join(scopes)} by an iterated race of "
    text += f"at most {high} runs" + f" (for some, {low})" * (low != high)
    on_data = any(
        "inner_split" in each.racing and each.metric != "e_t" for race in races for each in race.plan.entrants.values()
    )
    text += ", with other seeds" + (", on the training rows alone" * on_data)
    text += ", anew within each fold." if any(race.plan.fold is not None for race in races) else "."
    text += f" Not tuned: {join_names(each.removeprefix('variant=') for each in not_raced)}." * bool(not_raced)
    for config_id, space in {race.stored.config_id: race.plan.space for race in races}.items() if ranges else ():
        whose = "" if config_id == "default" else f" for {config_id.removeprefix('variant=')}"
        text += f" The search space{whose} is {'; '.join(f'{key} in {each}' for key, each in space.items())}."
    return text
