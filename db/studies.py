"""Finding and managing stored studies."""

import json
from typing import Any, NamedTuple

from swarmsweep.core.errors import SwarmsweepError, suggest
from swarmsweep.db import backlog, races, workers
from swarmsweep.db.claims import REQUEUED
from swarmsweep.db.connection import Session


class StoredStudy(NamedTuple):
    id: int
    name: str
    paused: bool
    definition: dict[str, Any]  # description, datasets, factors, comparisons, defaults, code and input files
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


def priority(session: Session, study_id: int) -> int:
    return session.run("SELECT priority FROM study WHERE id = :id", id=study_id).scalar_one()


def is_running(session: Session, study: StoredStudy) -> bool:
    """Whether it has runs left, and someone is there to compute them or waits for them."""
    left = any(backlog.has_runs(session, state, study.id) for state in ("pending", "running"))
    left = left or bool(races.runs_to_come(session, study.id))
    return left and not study.paused and bool(workers.serving(workers.present(session), study.id))


def every(session: Session) -> list[StoredStudy]:
    return [find(session, name) for name in names(session)]


def set_paused(session: Session, study_id: int, paused: bool) -> None:
    """Workers drop a paused study's messages, so clearing the epoch has them published again."""
    session.run("UPDATE study SET paused = :paused, epoch = NULL WHERE id = :id", id=study_id, paused=paused)


def retry(session: Session, study_id: int) -> int:
    """Make the study's failed runs pending again, and return how many there were."""
    failed = "SELECT run_id FROM study_run WHERE study_id = :id AND state = 'failed'"
    session.run(f"DELETE FROM crash WHERE run_id IN ({failed})", id=study_id)
    sql = f"UPDATE run SET {REQUEUED}, failures = 0, losses = 0 WHERE state = 'failed' AND id IN ({failed})"
    return session.run(sql, id=study_id).rowcount


def count_unshared_results(session: Session, study_id: int) -> int:
    """How many results deleting the study would destroy."""
    return session.run(
        """SELECT count(DISTINCT run_id) FROM study_run WHERE study_id = :id AND state = 'done' AND NOT EXISTS (
            SELECT 1 FROM study_run AS other WHERE other.run_id = study_run.run_id AND other.study_id <> :id)""",
        id=study_id,
    ).scalar_one()


def delete(session: Session, study_id: int) -> None:
    """Delete the study, with the runs that no other study uses. The caller holds the structure's lock."""
    session.run("DELETE FROM study WHERE id = :id", id=study_id)
    session.run(
        """DELETE FROM run WHERE id IN (
            SELECT id FROM run WHERE NOT EXISTS (SELECT 1 FROM study_run WHERE run_id = run.id) ORDER BY id {lock})"""
    )
    session.run("DELETE FROM setup WHERE NOT EXISTS (SELECT 1 FROM run WHERE run.setup_id = setup.id)")
    session.run("DELETE FROM dataset WHERE id NOT IN (SELECT DISTINCT dataset_id FROM setup)")
