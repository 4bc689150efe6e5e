"""Moving races on. Workers and `run` all do this, from stored results alone, so no one process is needed."""

import logging
import random
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Self

import numpy as np
from threadpoolctl import ThreadpoolController

from swarmsweep.core.errors import SwarmsweepError, UnavailableError
from swarmsweep.core.registry import registry
from swarmsweep.core.versions import METHOD_VERSION
from swarmsweep.db import races, reading, studies, submission, views
from swarmsweep.db.arrays import load_dataset
from swarmsweep.db.connection import Database, Session
from swarmsweep.db.races import POINT, StoredRace
from swarmsweep.scheduler.batching import Batch, batches, live_slots
from swarmsweep.scheduler.staging import Stager, as_json
from swarmsweep.study import own_code, plugins
from swarmsweep.study.cell import Cell, format_config_id
from swarmsweep.study.race_plan import RacePlan, Replicate
from swarmsweep.study.tune import TUNING
from swarmsweep.tuning import history
from swarmsweep.tuning.race import Round
from swarmsweep.tuning.space import Point

DATASETS_KEPT = 32
SECONDS_AT_ONCE = 2  # the caller has a heartbeat to keep

log = logging.getLogger(__name__)


@dataclass
class Progress:
    """A race, with the cells that it has gained since it was loaded."""

    plan: RacePlan
    stager: Stager
    rounds: list[Round] = field(default_factory=list)
    winner: Point | None = None
    cells: list[Cell] = field(default_factory=list)
    replicates: list[Replicate] = field(default_factory=list)

    def _scores(self, session: Session) -> Any:
        """Of the last round, if it has all its results."""
        plan, last = self.plan, self.rounds[-1]
        cells, _ = plan.round_cells(self.stager.data, self.rounds)
        seeds, tables = range(plan.first_seed + last.seeds.start, plan.first_seed + last.seeds.stop), []
        for name, entrant in plan.entrants.items():
            ids = [self.stager.setup_id(cell) for cell in cells if cell.dataset == name]
            found = reading.scores(session, ids, seeds, entrant.fold, entrant.metric)
            if len(found) < len(set(ids)) * len(seeds):
                return None
            tables.append(entrant.sign * np.array([[found[key, seed] for seed in seeds] for key in ids], float))
        return np.stack(tables, axis=-1)

    def go_on(self, session: Session) -> Self:
        """As far as the stored results allow."""
        plan, data = self.plan, self.stager.data
        race = plan.race(data)
        while self.winner is None:
            if self.rounds:
                if (scores := self._scores(session)) is None:
                    break
                self.rounds[-1] = self.rounds[-1]._replace(scores=scores)
            with _threads().limit(limits=1):
                if plan.space and (following := race.next_round(self.rounds)):
                    self.rounds.append(following)
                    cells, replicates = plan.round_cells(data, self.rounds)
                    self.cells += cells
                    self.replicates += replicates
                else:
                    self.winner = race.leader(self.rounds) if plan.space else ()
                    self.cells += plan.confirming_cells(data, self.winner)
        return self

    def stored(self) -> StoredRace:
        plan, parameters = self.plan, None
        spent = len(plan.entrants) * sum(each.cost for each in self.rounds)
        to_come = plan.runs - spent + plan.confirming_runs
        if self.winner is not None:  # with the parameters that its data sets share
            first, *others = (plan.settings(self.stager.data, name, self.winner, False) for name in plan.entrants)
            shared = {name: value for name, value in first.items() if all(o.get(name) == value for o in others)}
            parameters, to_come = as_json(shared | {POINT: self.winner}), 0
        levels = {name: level for name, level in plan.levels.items() if name != TUNING}
        names = plan.number, plan.dataset, format_config_id(levels), levels.get("variant"), plan.fold
        state = history.to_json(self.rounds), len(self.rounds), spent, max(to_come, self.winner is None), parameters
        return StoredRace(*names, as_json(plan), *state)


@lru_cache(1)
def _threads() -> ThreadpoolController:
    """The matrices are small, and the other cores are training."""
    return ThreadpoolController()


def _provide(plan: RacePlan) -> None:
    """A point's identity holds the versions of its code, so these must be the submitter's."""
    plugins.load()
    versions = {name: version for name, (_, version) in plan.plugins.items()}
    if lacking := own_code.provide_versions(versions, lambda name: plan.plugins[name][0]):
        raise SwarmsweepError(lacking)
    here = {name: (kind, plugin.version) for (kind, name), plugin in registry.plugins.items()}
    if plan.method_version != METHOD_VERSION or not plan.plugins.items() <= here.items():
        raise SwarmsweepError(f"they need method version {plan.method_version} and the plug-ins {versions}")


class Decider:
    """Gives each race whose round is complete its next round, or its winner."""

    def __init__(self, database: Database, study_id: int | None = None) -> None:
        self._database, self._study_id = database, study_id
        self._data = lru_cache(DATASETS_KEPT)(self._load)
        self.refusals: set[str] = set()
        self.racing = False  # whether any race was undecided at the last look

    def _load(self, dataset_id: str) -> Any:
        with self._database.read() as session:
            return load_dataset(session, dataset_id)

    def decide(self) -> Iterator[tuple[list[Batch], int]]:
        """Yield the batches of each new round, and their priority. If these are lost, reconciling finds the runs."""
        with self._database.read() as session:
            undecided = races.undecided(session, self._study_id)
        self.racing = bool(undecided)
        overlapping, ready = Counter(race[0] for race in undecided), [race[:2] for race in undecided if race[2]]
        deadline = time.monotonic() + SECONDS_AT_ONCE
        for study_id, number in random.sample(ready, len(ready)):  # so that workers seldom take the same one
            try:
                yield from self._advance(study_id, number, overlapping[study_id])
            except UnavailableError:
                raise
            except Exception as error:  # one study's trouble must not stop every worker
                if (refusal := f"Races were left to others, since {error}") not in self.refusals:
                    self.refusals.add(refusal)
                    log.warning("%s", refusal, exc_info=not isinstance(error, SwarmsweepError))
            if time.monotonic() > deadline:
                break

    def _advance(self, study_id: int, number: int, overlapping: int) -> Iterator[tuple[list[Batch], int]]:
        with self._database.snapshot() as session:
            if not (before := races.find(session, study_id, number)) or before.winner:
                return
            plan = RacePlan.from_json(before.plan)
            ids = {name: races.dataset_id(session, study_id, name) for name in plan.entrants}
        _provide(plan)
        stager = Stager({name: self._data(ids[name]) for name in plan.entrants}, ids)
        with self._database.read() as session:
            progress = Progress(plan, stager, history.from_json(before.history)).go_on(session)
        cells, after = list(stager.staged(progress.cells)), progress.stored()._replace(plan=before.plan)
        if not (cells or after.winner):
            return
        with self._database.write() as session:
            session.lock_structure()
            if not races.replace(session, study_id, before, after):
                return
            views.extend(session, stager.columns)
            known = submission.replicates_in(session, study_id, {c.replicate_set for c in cells if c.race is None})
            runs = submission.append(session, study_id, cells, [*known, *progress.replicates])
            priority = studies.priority(session, study_id)
        yield list(batches(runs, overlapping * sum(run.seconds for run in runs), live_slots(self._database))), priority
