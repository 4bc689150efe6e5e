"""Who is to blame when a process dies: the run, or the node that it was on.

A node is a host with so much memory for each slot. A run that crashed on one is left to a live node with clearly more
memory, and is not blamed while there is one. Until three nodes have tried, it is also left to any that has not.
"""

from typing import Any, NamedTuple

from swarmsweep.db import claims, workers
from swarmsweep.db.claims import BACK_TO_PENDING, MOST_FAILURES, Holder
from swarmsweep.db.connection import Session
from swarmsweep.db.views import STUDY_RUNS

LONGEST_ERROR = 1000
CLEARLY_MORE = 1.1  # machines of one kind differ by a little


class _Alternatives(NamedTuple):
    larger: bool
    untried: bool


def _alternatives(session: Session, run_id: str, worker_id: str) -> _Alternatives:
    """Among the live workers that would take the run."""

    def column(sql: str) -> set[Any]:
        return set(session.run(sql, id=run_id).scalars())

    wanting = column(f"SELECT study.id FROM {STUDY_RUNS} WHERE run.id = :id")
    refusing = column(
        """SELECT refusal.worker_id FROM run JOIN setup ON setup.id = run.setup_id
        JOIN refusal ON refusal.shape = setup.shape WHERE run.id = :id"""
    )
    able = [each for each in workers.live(session) if each.id not in refusing and each.study_id in (None, *wanting)]
    tried = {tuple(row) for row in session.run("SELECT host, memory FROM crash WHERE run_id = :id", id=run_id)}
    here = session.run("SELECT memory FROM worker WHERE id = :id", id=worker_id).scalar_one()
    return _Alternatives(
        any(each.memory > CLEARLY_MORE * here for each in able),
        len(tried) < MOST_FAILURES and any((each.host, each.memory) not in tried for each in able),
    )


def left_to_others(session: Session, run_id: str, worker_id: str) -> bool:
    crashed_here = session.run(
        "SELECT 1 FROM crash JOIN worker USING (host, memory) WHERE run_id = :run AND worker.id = :worker",
        run=run_id,
        worker=worker_id,
    ).first()
    return bool(crashed_here) and any(_alternatives(session, run_id, worker_id))


def record(session: Session, holder: Holder, cause: str) -> int:
    """A parent saw its process fail. A batch is run again one by one; only a run alone is blamed."""
    held = claims.running(session, "worker_id = :worker_id AND pid = :pid", "FOR UPDATE", **holder._asdict())
    session.run(
        f"UPDATE run SET {BACK_TO_PENDING}, solo = true, error = :cause WHERE id IN :ids",
        ids=held,
        cause=cause[:LONGEST_ERROR].replace("\0", ""),
    )
    if len(held) == 1:
        _blame(session, held[0], holder.worker_id)
    return len(held)


def _blame(session: Session, run_id: str, worker_id: str) -> None:
    claims.note_nodes(session, [run_id])
    others = _alternatives(session, run_id, worker_id)
    if not others.larger:
        session.run("UPDATE run SET failures = failures + 1 WHERE id = :id", id=run_id)
    if not any(others):
        sql = "UPDATE run SET state = 'failed', stray = false WHERE id = :id AND failures >= :most"
        session.run(sql, id=run_id, most=MOST_FAILURES)


def revive(session: Session, worker: workers.Worker) -> None:
    """A worker with clearly more memory than the one on which a run failed gives that run its attempts again."""
    served = "NOT study.paused" if worker.study_id is None else "study.id = :study"
    ids = session.run(
        """SELECT id FROM run WHERE id IN (SELECT run_id FROM crash) AND state = 'failed'
        AND (SELECT memory FROM worker WHERE worker.id = run.worker_id) < :memory LIMIT 10000 FOR UPDATE SKIP LOCKED""",
        memory=int(worker.memory / CLEARLY_MORE),
    ).scalars()
    if found := list(ids):
        session.run(
            f"""UPDATE run SET {BACK_TO_PENDING}, failures = 0, losses = 0
            WHERE id IN (SELECT run.id FROM {STUDY_RUNS} WHERE {served} AND run.id IN :ids)""",
            ids=found,
            study=worker.study_id,
        )
