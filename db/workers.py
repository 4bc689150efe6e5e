"""The processes that compute: who they are, and when they were last heard from."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from swarmsweep.db.connection import Session

SILENT_SECONDS = 15  # a worker that is silent for longer no longer counts as live


class Worker(NamedTuple):
    id: str
    host: str
    pid: int
    process_start: float  # with host and pid, tells this process from a later one with its pid
    slots: int
    cpu: str
    versions: dict[str, Any]


def beat(session: Session, worker: Worker) -> None:
    session.run(
        """INSERT INTO worker (id, host, pid, process_start, slots, cpu, versions, seen_at)
        VALUES (:id, :host, :pid, :process_start, :slots, :cpu, :versions, {now})
        ON CONFLICT (id) DO UPDATE SET seen_at = excluded.seen_at, stopped = false""",
        **worker._asdict() | {"versions": json.dumps(worker.versions)},
    )


def set_note(session: Session, worker_id: str, note: str) -> None:
    session.run("UPDATE worker SET note = :note WHERE id = :id", id=worker_id, note=note)


def mark_stopped(session: Session, worker_id: str) -> None:
    session.run("UPDATE worker SET stopped = true WHERE id = :id", id=worker_id)


def live(session: Session) -> Sequence[sa.Row[*tuple[Any, ...]]]:
    return session.run(
        "SELECT host, pid, slots, note FROM worker WHERE NOT stopped AND seen_at > {now} - :silent ORDER BY 1, 2",
        silent=SILENT_SECONDS,
    ).all()


def not_stopped_on(session: Session, host: str) -> Sequence[sa.Row[*tuple[Any, ...]]]:
    return session.run("SELECT id, pid, process_start FROM worker WHERE NOT stopped AND host = :host", host=host).all()
