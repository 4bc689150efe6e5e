"""The runs that wait, and the record of which studies have been published to the broker."""

import uuid
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from swarmsweep.db.connection import Row, Session

PUBLISHING_LEASE = 10.0


class PendingRun(NamedTuple):
    run_id: str
    shape: str
    seconds: float
    shared_seconds: float
    solo: bool


def platform_id(session: Session) -> str:
    """Tells this database from others that share a broker, even from a restored dump of it."""
    own = str(session.run("SELECT id FROM platform").scalar_one())
    if not session.postgres:
        return own
    # A restored copy has other object ids, and another transaction wrote its row.
    place = session.run(
        """SELECT pg_database.oid, version.tableoid, CAST(version.xmin AS text)
        FROM pg_database, swarmsweep_version AS version WHERE datname = current_database()"""
    ).one()
    return uuid.uuid5(uuid.NAMESPACE_OID, " ".join(map(str, [own, *place]))).hex


def pending_seconds(session: Session, study_id: int) -> float:
    sql = """SELECT coalesce(sum(runs * estimated_seconds), 0) FROM setup JOIN (
        SELECT setup_id, count(DISTINCT run_id) AS runs FROM study_run WHERE study_id = :id AND state = 'pending'
        GROUP BY setup_id) AS waiting ON setup.id = setup_id"""
    return float(session.run(sql, id=study_id).scalar_one())


def pending(session: Session, study_id: int) -> Iterator[PendingRun]:
    """Streamed with like shapes and seeds together, and long runs first so that the study's tail is short."""
    rows = session.stream(
        """SELECT run_id, shape, estimated_seconds, shared_seconds, solo
        FROM study_run JOIN setup ON setup.id = setup_id WHERE study_id = :id AND state = 'pending'
        ORDER BY estimated_seconds DESC, shape, seed, fold, setup_id""",
        id=study_id,
    )
    return (run for run, _ in groupby(map(PendingRun._make, rows)))  # cells may share a run


def take_requeued(session: Session, study_id: int | None = None) -> list[PendingRun]:
    """The runs, of one study or of all, that came back to pending since they were last handed out."""
    sql = """SELECT id FROM run WHERE stray
        AND (:id IS NULL OR EXISTS (SELECT 1 FROM study_run WHERE run_id = run.id AND study_id = :id))
        LIMIT 10000 {lock_or_skip}"""
    if not (ids := list(session.run(sql, id=study_id).scalars())):
        return []
    session.run("UPDATE run SET stray = false WHERE id IN :ids", ids=ids)
    rows = session.run(
        """SELECT run.id, shape, estimated_seconds, shared_seconds, solo FROM run JOIN setup ON setup.id = run.setup_id
        WHERE run.id IN :ids AND EXISTS (SELECT 1 FROM study_run WHERE run_id = run.id AND NOT paused)
        ORDER BY estimated_seconds DESC, shape, seed, fold, setup_id""",
        ids=ids,
    )
    return [PendingRun(*row) for row in rows]


def has_runs(session: Session, state: str, study_id: int | None = None) -> bool:
    """Whether this study, or any that is not paused, has a run in this state."""
    scope = "NOT paused" if study_id is None else "study_id = :id"
    sql = f"SELECT 1 FROM study_run WHERE {scope} AND state = '{state}' LIMIT 1"  # a literal, for its partial index
    return session.run(sql, id=study_id).first() is not None


def publications(session: Session) -> Sequence[Row]:
    """The active studies that no one is publishing. The epoch is NULL where publishing was cut short."""
    return session.run(
        """SELECT id, priority, CASE WHEN publishing_until IS NULL THEN epoch END AS epoch FROM study
        WHERE NOT paused AND coalesce(publishing_until, 0) < {now} ORDER BY priority, id"""
    ).all()


def start_publishing(session: Session, study_id: int, epoch: str) -> bool:
    """Become the study's publisher, unless another is at work."""
    sql = """UPDATE study SET epoch = :epoch, publishing_until = {now} + :lease
        WHERE id = :id AND coalesce(publishing_until, 0) < {now}"""
    return bool(session.run(sql, id=study_id, epoch=epoch, lease=PUBLISHING_LEASE).rowcount)


def keep_publishing(session: Session, study_id: int) -> None:
    sql = "UPDATE study SET publishing_until = {now} + :lease WHERE id = :id"
    session.run(sql, id=study_id, lease=PUBLISHING_LEASE)


def finish_publishing(session: Session, study_id: int) -> None:
    session.run("UPDATE study SET publishing_until = NULL WHERE id = :id", id=study_id)
