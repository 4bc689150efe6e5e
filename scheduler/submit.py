"""From a study to its stored runs."""

from dataclasses import asdict
from itertools import chain
from typing import NamedTuple

from swarmsweep.db import races, submission, views
from swarmsweep.db.arrays import store_dataset
from swarmsweep.db.connection import Database, Session
from swarmsweep.db.races import StoredRace
from swarmsweep.db.submission import RunEstimate
from swarmsweep.scheduler.batching import priority
from swarmsweep.scheduler.racing import Progress
from swarmsweep.scheduler.staging import Stager
from swarmsweep.study import own_code
from swarmsweep.study.races import confirming_replicates
from swarmsweep.study.study import Study


class Submitted(NamedTuple):
    study_id: int
    priority: int
    estimated: RunEstimate
    kept_as: str | None  # the name now held by an earlier form of the study, if this one drops runs
    tuned: bool

    @property
    def notice(self) -> str | None:
        if self.kept_as and self.tuned:
            return f"The earlier tuning, with its winners and their scores, stays as {self.kept_as!r}."
        return (
            self.kept_as and f"This no longer covers all of the stored study, which stays, paused, as {self.kept_as!r}."
        )


def _races(session: Session, study: Study, stager: Stager) -> list[Progress]:
    own_code.activate(study.code)
    return [Progress(plan, stager).go_on(session) for plan in study.races]


def _stage(
    session: Session, study: Study, stager: Stager, racing: list[Progress]
) -> tuple[RunEstimate, list[StoredRace]]:
    """The estimate counts the runs that races have yet to choose, as new ones of the usual cost."""
    for each in racing:
        each.go_on(session)
    cells = chain(study.cells(), *(each.cells for each in racing))
    replicates = chain(study.replicates(), confirming_replicates(study), *(each.replicates for each in racing))
    found, stored = submission.stage(session, stager.staged(cells), replicates), [each.stored() for each in racing]
    if to_come := sum(each.runs_to_come for each in stored):
        more = 1 + to_come / max(1, found.runs - found.done)
        found = RunEstimate(
            found.runs + to_come, found.new + to_come, found.done, found.seconds * more, int(found.bytes * more)
        )
    return found, stored


def dry_run(session: Session, study: Study) -> RunEstimate:
    estimated, _ = _stage(session, study, stager := Stager(study.data), _races(session, study, stager))
    submission.displaced(session, study.name)
    return estimated


def setup_ids(study: Study) -> set[str]:
    return set(map(Stager(study.data).setup_id, study.cells()))


def submit(database: Database, study: Study) -> Submitted:
    """Store the study and its new runs in one transaction. Its races start as far on as stored results take them."""
    stager = Stager(study.data)
    definition = {
        "description": study.description,
        "datasets": list(study.datasets),
        "factors": study.factors,
        "sobol": {name: str(each) for axis in study.axes for name, each in axis.ranges.items()},
        "comparisons": [asdict(spec) for spec in study.comparisons],
        "defaults": {name: dict(source.defaults) for name, source in study.datasets.items()},
        "code": {code.name: {"version": code.version, "sources": code.sources} for code in study.code},
        "inputs": [str(file) for file in (*study.input_files, *(code.file for code in study.code))],
    }
    with database.read() as session:  # it can take long, so under the lock the races only catch up
        racing = _races(session, study, stager)
    with database.write() as session:
        session.lock_structure()
        estimated, stored_races = _stage(session, study, stager, racing)
        views.extend(session, stager.columns)
        for name, data in study.data.items():
            store_dataset(session, stager.ids[name], data)
        rank = priority(estimated.seconds)
        study_id, kept_as = submission.store(session, study.name, definition, study.source, rank, estimated.new)
        races.store(session, study_id, stored_races)
    return Submitted(study_id, rank, estimated, kept_as, bool(stored_races))
