"""Who is to blame when a process dies: the run, or the node that it was on.

A node is a host with so much memory for each slot. A run that crashed on one is left to a live node with clearly more
memory, and is not blamed while there is one. Until three nodes have tried, it is also left to any that has not.
"""

from typing import Any, NamedTuple

from swarmsweep.db import claims, workers
from swarmsweep.db.claims import MAX_FAILURES, REQUEUED, LeaseHolder
from swarmsweep.db.connection import Session

MAX_ERROR_LENGTH = 1000
MIN_MEMORY_RATIO = 1.1  # machines of one kind differ by a little


class _Alternatives(NamedTuple):
    larger: bool
    untried: bool


def _alternatives(session: Session, run_id: str, worker_id: str) -> _Alternatives:
    """Among the live workers that would take the run."""

    def column(sql: str) -> set[Any]:
        return set(session.run(sql, id=run_id).scalars())

    wanting = column("SELECT study_id FROM study_run WHERE run_id = :id")
    refusing = column(
        """SELECT refusal.worker_id FROM run JOIN setup ON setup.id = run.setup_id
        JOIN refusal ON refusal.shape = setup.shape WHERE run.id = :id"""
    )
    able = [each for each in workers.live(session) if each.id not in refusing and each.study_id in (None, *wanting)]
    tried = {tuple(row) for row in session.run("SELECT host, memory FROM crash WHERE run_id = :id", id=run_id)}
    here = session.run("SELECT memory FROM worker WHERE id = :id", id=worker_id).scalar_one()
    return _Alternatives(
        any(each.memory > MIN_MEMORY_RATIO * here for each in able),
        len(tried) < MAX_FAILURES and any((each.host, each.memory) not in tried for each in able),
    )


def left_to_others(session: Session, run_id: str, worker_id: str) -> bool:
    crashed_here = session.run(
        "SELECT 1 FROM crash JOIN worker USING (host, memory) WHERE run_id = :run AND worker.id = :worker",
        run=run_id,
        worker=worker_id,
    ).first()
    return bool(crashed_here) and any(_alternatives(session, run_id, worker_id))


def record(session: Session, holder: LeaseHolder, cause: str) -> int:
    """A parent saw its process fail. A batch is run again one by one; only a run alone is blamed."""
    held = claims.running(session, "worker_id = :worker_id AND pid = :pid", "{lock}", **holder._asdict())
    session.run(
        f"UPDATE run SET {REQUEUED}, solo = true, error = :cause WHERE id IN :ids",
        ids=held,
        cause=cause[:MAX_ERROR_LENGTH].replace("\0", ""),
    )
    if len(held) == 1:
        _count_failure(session, held[0], holder.worker_id)
    return len(held)


def _count_failure(session: Session, run_id: str, worker_id: str) -> None:
    claims.record_crash_nodes(session, [run_id])
    others = _alternatives(session, run_id, worker_id)
    if not others.larger:
        session.run("UPDATE run SET failures = failures + 1 WHERE id = :id", id=run_id)
    if not any(others):
        sql = "UPDATE run SET state = 'failed', stray = false WHERE id = :id AND failures >= :most"
        session.run(sql, id=run_id, most=MAX_FAILURES)


def requeue_failed(session: Session, worker: workers.Worker) -> None:
    """A worker with clearly more memory than the one on which a run failed gives that run its attempts again."""
    served = "NOT paused" if worker.study_id is None else "study_id = :study"
    ids = session.run(
        """SELECT id FROM run WHERE id IN (SELECT run_id FROM crash) AND state = 'failed'
        AND (SELECT memory FROM worker WHERE worker.id = run.worker_id) < :memory LIMIT 10000 {lock_or_skip}""",
        memory=int(worker.memory / MIN_MEMORY_RATIO),
    ).scalars()
    if found := list(ids):
        session.run(
            f"""UPDATE run SET {REQUEUED}, failures = 0, losses = 0
            WHERE id IN (SELECT run_id FROM study_run WHERE {served} AND run_id IN :ids)""",
            ids=found,
            study=worker.study_id,
        )
