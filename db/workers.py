"""The processes that compute: who they are, and when they were last heard from."""

import json
import os
import socket
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from swarmsweep.db.connection import Row, Session

SILENT_SECONDS = 15  # a worker that is silent for longer no longer counts as live


class Worker(NamedTuple):
    id: str
    host: str
    pid: int
    process_start: float  # in seconds since boot: it tells this process from a later one with its pid
    slots: int
    cpu: str
    versions: dict[str, Any]
    memory: int  # bytes for each slot
    study_id: int | None  # of a `run`, which has no slots if it only follows; a cluster's worker serves every study


@cache
def _process_space() -> str:
    """Where a pid means one process. Containers may share a host's name, and not its pids."""
    try:
        return f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()} {Path('/proc/self/ns/pid').readlink()}"
    except OSError:
        return socket.gethostname()


def record_heartbeat(session: Session, worker: Worker) -> None:
    session.run(
        """INSERT INTO worker (id, host, pid, process_start, slots, cpu, versions, memory, study_id, process_space,
            seen_at)
        VALUES (:id, :host, :pid, :process_start, :slots, :cpu, :versions, :memory, :study_id, :space, {now})
        ON CONFLICT (id) DO UPDATE SET seen_at = excluded.seen_at, stopped = false""",
        **worker._asdict() | {"versions": json.dumps(worker.versions), "space": _process_space()},
    )


def refuse(session: Session, worker_id: str, setup_id: str, reason: str) -> None:
    """The worker cannot compute runs of this setup's shape."""
    session.run("UPDATE worker SET note = :reason WHERE id = :id", id=worker_id, reason=reason)
    session.run(
        "INSERT INTO refusal SELECT :id, shape, :reason FROM setup WHERE id = :setup ON CONFLICT DO NOTHING",
        id=worker_id,
        setup=setup_id,
        reason=reason,
    )


def refusals(session: Session, found: Sequence[Row], study_id: int) -> list[str]:
    """Why these workers have left runs of this study to others."""
    if not (ids := [worker.id for worker in found if worker.note]):
        return []
    reasons = session.run(
        """SELECT DISTINCT reason FROM refusal WHERE worker_id IN :ids
        AND shape IN (SELECT shape FROM cell JOIN setup ON setup.id = cell.setup_id WHERE study_id = :study)""",
        ids=ids,
        study=study_id,
    )
    return sorted(reasons.scalars())


def mark_stopped(session: Session, worker_id: str) -> None:
    session.run("UPDATE worker SET stopped = true WHERE id = :id", id=worker_id)


def is_gone(worker: Row) -> bool:
    """Whether its process is known to have ended. Only its neighbours can tell, and not before an upgrade."""
    if getattr(worker, "process_space", None) != _process_space():
        return False
    import psutil

    try:
        os.kill(worker.pid, 0)  # another user's process may be hidden from psutil
        process = psutil.Process(worker.pid)
        started = process.create_time() - psutil.boot_time()
        return bool(abs(started - worker.process_start) > 2 or process.status() == psutil.STATUS_ZOMBIE)
    except PermissionError:
        return False
    except ProcessLookupError, psutil.Error:
        return True


def present(session: Session) -> list[Row]:
    """The workers, and the `run`s that only follow."""
    rows = session.run(
        "SELECT * FROM worker WHERE NOT stopped AND seen_at > {now} - :silent ORDER BY host, pid", silent=SILENT_SECONDS
    )
    return [row for row in rows if not is_gone(row)]


def live(session: Session) -> list[Row]:
    return [worker for worker in present(session) if worker.slots]


def serving(found: Sequence[Row], study_id: int) -> list[Row]:
    return [worker for worker in found if worker.study_id in (None, study_id)]


def not_stopped_on(session: Session, host: str) -> Sequence[Row]:
    return session.run("SELECT * FROM worker WHERE NOT stopped AND host = :host", host=host).all()
