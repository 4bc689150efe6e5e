"""Who is to blame when a process dies: the run, or the node that it was on.

A node is a host with so much memory for each slot. A run that crashed on one is left to a live node that is worth
trying: any other until three have tried, and after that one with more memory than all of those.
"""

from swarmsweep.db import claims, workers
from swarmsweep.db.claims import BACK_TO_PENDING, MOST_FAILURES, Holder
from swarmsweep.db.connection import Session
from swarmsweep.db.views import STUDY_RUNS

LONGEST_ERROR = 1000


def _has_a_better_node(session: Session, run_id: str) -> bool:
    tried = {tuple(row) for row in session.run("SELECT host, memory FROM crash WHERE run_id = :id", id=run_id)}
    needed = max(memory for _, memory in tried) if len(tried) >= MOST_FAILURES else -1
    wanting = set(
        session.run(
            """SELECT cell.study_id FROM run JOIN cell ON cell.setup_id = run.setup_id
            JOIN study_seed ON study_seed.study_id = cell.study_id AND study_seed.seed = run.seed WHERE run.id = :id""",
            id=run_id,
        ).scalars()
    )
    refusing = set(
        session.run(
            """SELECT refusal.worker_id FROM run JOIN setup ON setup.id = run.setup_id
            JOIN refusal ON refusal.shape = setup.shape WHERE run.id = :id""",
            id=run_id,
        ).scalars()
    )
    return any(
        (worker.host, worker.memory) not in tried and worker.memory > needed
        for worker in workers.live(session)
        if worker.id not in refusing and worker.study_id in (None, *wanting)
    )


def left_to_others(session: Session, run_id: str, worker_id: str) -> bool:
    crashed_here = session.run(
        "SELECT 1 FROM crash JOIN worker USING (host, memory) WHERE run_id = :run AND worker.id = :worker",
        run=run_id,
        worker=worker_id,
    ).first()
    return bool(crashed_here) and _has_a_better_node(session, run_id)


def record(session: Session, holder: Holder, cause: str) -> int:
    """A parent saw its process fail. A batch is run again one by one; only a run alone is blamed."""
    held = claims.running(session, "worker_id = :worker_id AND pid = :pid", "FOR UPDATE", **holder._asdict())
    session.run(
        f"""UPDATE run SET {BACK_TO_PENDING}, solo = true, failures = failures + :blame, error = :cause
        WHERE id IN :ids""",
        ids=held,
        blame=int(len(held) == 1),
        cause=cause[:LONGEST_ERROR].replace("\0", ""),
    )
    if len(held) == 1:
        session.run(
            "INSERT INTO crash SELECT :run, host, memory FROM worker WHERE id = :worker ON CONFLICT DO NOTHING",
            run=held[0],
            worker=holder.worker_id,
        )
        if not _has_a_better_node(session, held[0]):
            sql = "UPDATE run SET state = 'failed', stray = false WHERE id = :id AND failures >= :most"
            session.run(sql, id=held[0], most=MOST_FAILURES)
    return len(held)


def revive(session: Session, worker: workers.Worker) -> None:
    """A worker with more memory than any on which a run failed gives that run another try."""
    served = "NOT study.paused" if worker.study_id is None else "study.id = :study"
    ids = session.run(
        """SELECT id FROM run WHERE state = 'failed'
        AND id IN (SELECT run_id FROM crash GROUP BY run_id HAVING max(memory) < :memory)
        LIMIT 10000 FOR UPDATE SKIP LOCKED""",
        memory=worker.memory,
    ).scalars()
    if found := list(ids):
        session.run(
            f"""UPDATE run SET {BACK_TO_PENDING}
            WHERE id IN (SELECT run.id FROM {STUDY_RUNS} WHERE {served} AND run.id IN :ids)""",
            ids=found,
            study=worker.study_id,
        )
