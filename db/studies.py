"""Finding and managing stored studies."""

import json
from typing import Any, NamedTuple

from swarmsweep.db import backlog, workers
from swarmsweep.db.connection import Session
from swarmsweep.db.views import STUDY_RUNS
from swarmsweep.study.collections import COLLECTIONS
from swarmsweep.study.errors import SwarmsweepError, suggest


class StoredStudy(NamedTuple):
    id: int
    name: str
    paused: bool
    definition: dict[str, Any]  # description, datasets, factors, comparisons and input files
    source: str


def names(session: Session) -> list[str]:
    return list(session.run("SELECT name FROM study ORDER BY id").scalars())


def find(session: Session, name: str) -> StoredStudy:
    row = session.run(
        "SELECT id, paused, CAST(definition AS text) AS definition, source FROM study WHERE name = :name", name=name
    ).first()
    if row is None:
        raise SwarmsweepError(f"The database holds no study named {name!r}. {suggest(name, names(session))}")
    return StoredStudy(row.id, name, bool(row.paused), json.loads(row.definition), row.source)


def name_and_pause(session: Session, study_id: int) -> tuple[str, bool]:
    """A study's name changes when another takes it."""
    if (row := session.run("SELECT name, paused FROM study WHERE id = :id", id=study_id).first()) is None:
        raise SwarmsweepError("The study was deleted meanwhile.")
    return row.name, bool(row.paused)


def name_of(session: Session, study_id: int) -> str:
    return name_and_pause(session, study_id)[0]


def is_running(session: Session, study: StoredStudy) -> bool:
    """Whether it has runs left, and someone is there to compute them or waits for them."""
    left = any(backlog.has_runs(session, state, study.id) for state in ("pending", "running"))
    return left and not study.paused and bool(workers.serving(workers.present(session), study.id))


def every(session: Session) -> list[StoredStudy]:
    return [find(session, name) for name in names(session)]


def members(session: Session, name: str) -> list[StoredStudy]:
    """The study of that name or, for a collection such as `thesis`, those of its studies that are stored."""
    stored = names(session)
    found = [] if name in stored else [member for member in COLLECTIONS.get(name, ()) if member in stored]
    return [find(session, each) for each in found or [name]]


def set_paused(session: Session, study_id: int, paused: bool) -> None:
    """Workers drop a paused study's messages, so clearing the epoch has them published again."""
    session.run("UPDATE study SET paused = :paused, epoch = NULL WHERE id = :id", id=study_id, paused=paused)


def retry(session: Session, study_id: int) -> int:
    """Make the study's failed runs pending again, and return how many there were."""
    failed = f"SELECT run.id FROM {STUDY_RUNS} WHERE study.id = :id AND run.state = 'failed'"
    session.run(f"DELETE FROM crash WHERE run_id IN ({failed})", id=study_id)
    return session.run(
        f"""UPDATE run SET state = 'pending', stray = true, failures = 0, losses = 0
        WHERE state = 'failed' AND id IN ({failed})""",
        id=study_id,
    ).rowcount


def results_of_its_own(session: Session, study_id: int) -> int:
    """How many results deleting the study would destroy."""
    count: int = session.run(
        f"""SELECT count(DISTINCT run.id) FROM {STUDY_RUNS} WHERE study.id = :id AND run.state = 'done'
        AND NOT {_used_by("other.study_id <> :id")}""",
        id=study_id,
    ).scalar_one()
    return count


def delete(session: Session, study_id: int) -> None:
    """Delete the study, with the runs that no other study uses. The caller holds the structure's lock."""
    session.run("DELETE FROM study WHERE id = :id", id=study_id)
    session.run(f"DELETE FROM run WHERE id IN (SELECT id FROM run WHERE NOT {_used_by('true')} ORDER BY id FOR UPDATE)")
    session.run("DELETE FROM setup WHERE NOT EXISTS (SELECT 1 FROM run WHERE run.setup_id = setup.id)")
    session.run("DELETE FROM dataset WHERE id NOT IN (SELECT DISTINCT dataset_id FROM setup)")


def _used_by(condition: str) -> str:
    return f"""EXISTS (SELECT 1 FROM cell AS other JOIN study_seed ON study_seed.study_id = other.study_id
        WHERE other.setup_id = run.setup_id AND study_seed.seed = run.seed AND {condition})"""
