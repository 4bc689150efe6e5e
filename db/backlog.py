"""The runs that wait, and the record of which studies have been published to the broker."""

import json
import uuid
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from swarmsweep.db.claims import IS_WANTED
from swarmsweep.db.connection import Session
from swarmsweep.db.views import STUDY_RUNS

PUBLISHING_LEASE = 10.0


class Waiting(NamedTuple):
    run_id: str
    shape: str
    seconds: float
    shared_seconds: float
    solo: bool


_WAITING = (
    "SELECT run.id, shape, estimated_seconds, shared_seconds, solo FROM run JOIN setup ON setup.id = run.setup_id"
)
_LONGEST_FIRST = "ORDER BY estimated_seconds DESC, shape, run.seed, run.setup_id"
_OF_STUDY = """run.setup_id IN (SELECT setup_id FROM cell WHERE study_id = :id)
    AND run.seed + 0 IN (SELECT seed FROM study_seed WHERE study_id = :id)"""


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
    sql = f"SELECT coalesce(sum(estimated_seconds), 0) FROM ({_WAITING} WHERE state = 'pending' AND {_OF_STUDY}) AS w"
    return float(session.run(sql, id=study_id).scalar_one())


def pending(session: Session, study_id: int) -> Iterator[Waiting]:
    """Streamed with like shapes and seeds together, and long runs first so that the study's tail is short."""
    sql = f"{_WAITING} WHERE state = 'pending' AND {_OF_STUDY} {_LONGEST_FIRST}"
    return map(Waiting._make, session.stream(sql, id=study_id))


def settings_of_shapes(session: Session, study_id: int) -> list[dict[str, Any]]:
    """One setup's settings for each shape in the study."""
    texts = session.run(
        """SELECT CAST(params AS text) FROM setup WHERE id IN (
            SELECT min(setup.id) FROM cell JOIN setup ON setup.id = setup_id WHERE study_id = :id GROUP BY shape)""",
        id=study_id,
    )
    return list(map(json.loads, texts.scalars()))


def take_strays(session: Session, study_id: int | None = None) -> list[Waiting]:
    """The runs, of one study or of all, that came back to pending since they were last handed out."""
    scope = "true" if study_id is None else _OF_STUDY
    sql = f"SELECT id FROM run WHERE stray AND {scope} LIMIT 10000 FOR UPDATE SKIP LOCKED"
    if not (ids := list(session.run(sql, id=study_id).scalars())):
        return []
    session.run("UPDATE run SET stray = false WHERE id IN :ids", ids=ids)
    rows = session.run(f"{_WAITING} WHERE run.id IN :ids AND {IS_WANTED} {_LONGEST_FIRST}", ids=ids)
    return [Waiting(*row) for row in rows]


def has_runs(session: Session, state: str, study_id: int | None = None) -> bool:
    """Whether this study, or any that is not paused, has a run in this state."""
    scope = "NOT study.paused" if study_id is None else "study.id = :id"
    sql = f"SELECT 1 FROM {STUDY_RUNS} WHERE {scope} AND run.state = '{state}' LIMIT 1"
    return session.run(sql, id=study_id).first() is not None


_PUBLISHER_GONE = "publishing_until < {now}"


def publications(session: Session) -> Sequence[sa.Row[*tuple[Any, ...]]]:
    """The active studies that no one is publishing. The epoch is NULL where publishing was cut short."""
    return session.run(
        f"""SELECT id, priority, CASE WHEN publishing_until IS NULL THEN epoch END AS epoch FROM study
        WHERE NOT paused AND (publishing_until IS NULL OR {_PUBLISHER_GONE}) ORDER BY priority, id"""
    ).all()


def start_publishing(session: Session, study_id: int, epoch: str) -> bool:
    """Become the study's publisher, unless another is at work."""
    return bool(
        session.run(
            f"""UPDATE study SET epoch = :epoch, publishing_until = {{now}} + :lease
            WHERE id = :id AND (publishing_until IS NULL OR {_PUBLISHER_GONE})""",
            id=study_id,
            epoch=epoch,
            lease=PUBLISHING_LEASE,
        ).rowcount
    )


def keep_publishing(session: Session, study_id: int) -> None:
    sql = "UPDATE study SET publishing_until = {now} + :lease WHERE id = :id"
    session.run(sql, id=study_id, lease=PUBLISHING_LEASE)


def finish_publishing(session: Session, study_id: int) -> None:
    session.run("UPDATE study SET publishing_until = NULL WHERE id = :id", id=study_id)
