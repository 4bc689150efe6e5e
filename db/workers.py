"""The processes that compute: who they are, and when they were last heard from."""

import json
import os
import socket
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
    memory: int  # bytes for each slot
    study_id: int | None  # of a `run`, which has no slots if it only follows; a cluster's worker serves every study


def beat(session: Session, worker: Worker) -> None:
    session.run(
        """INSERT INTO worker (id, host, pid, process_start, slots, cpu, versions, memory, study_id, seen_at)
        VALUES (:id, :host, :pid, :process_start, :slots, :cpu, :versions, :memory, :study_id, {now})
        ON CONFLICT (id) DO UPDATE SET seen_at = excluded.seen_at, stopped = false""",
        **worker._asdict() | {"versions": json.dumps(worker.versions)},
    )


def set_note(session: Session, worker_id: str, note: str) -> None:
    session.run("UPDATE worker SET note = :note WHERE id = :id", id=worker_id, note=note)


def mark_stopped(session: Session, worker_id: str) -> None:
    session.run("UPDATE worker SET stopped = true WHERE id = :id", id=worker_id)


def is_gone(worker: sa.Row[*tuple[Any, ...]]) -> bool:
    """Whether its process is known to have ended, which only its own host can tell."""
    if worker.host != socket.gethostname():
        return False
    import psutil

    try:
        os.kill(worker.pid, 0)  # another user's process may be hidden from psutil
        process = psutil.Process(worker.pid)
        return bool(abs(process.create_time() - worker.process_start) > 2 or process.status() == psutil.STATUS_ZOMBIE)
    except PermissionError:
        return False
    except (ProcessLookupError, psutil.Error):
        return True


def present(session: Session) -> list[sa.Row[*tuple[Any, ...]]]:
    """The workers, and the `run`s that only follow."""
    rows = session.run(
        "SELECT * FROM worker WHERE NOT stopped AND seen_at > {now} - :silent ORDER BY host, pid", silent=SILENT_SECONDS
    )
    return [row for row in rows if not is_gone(row)]


def live(session: Session) -> list[sa.Row[*tuple[Any, ...]]]:
    return [worker for worker in present(session) if worker.slots]


def serving(found: Sequence[sa.Row[*tuple[Any, ...]]], study_id: int) -> list[sa.Row[*tuple[Any, ...]]]:
    return [worker for worker in found if worker.study_id in (None, study_id)]


def not_stopped_on(session: Session, host: str) -> Sequence[sa.Row[*tuple[Any, ...]]]:
    return session.run("SELECT * FROM worker WHERE NOT stopped AND host = :host", host=host).all()
