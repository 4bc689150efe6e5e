"""A run's changes of state while it is worked on: pending -> running -> done, failed or pending again.

A claim is (run id, attempt). Every later step checks the attempt, so a claim that was lost changes nothing.
Rows are locked in id order or skipped, so no two of these steps can deadlock.
"""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from swarmsweep.db.connection import Session
from swarmsweep.db.stalls import end_frozen_copies

MAX_FAILURES = 3
# Lost with its whole worker, and no progress in between. That is rarely a run's fault, but it must not go on for ever.
LOSSES_BEFORE_ISOLATION, MAX_LOSSES = 10, 20

# A requeued run, marked `stray`, has no message left: the next reconciliation hands it out first.
REQUEUED = "state = 'pending', stray = true, lease_until = NULL"


class Claim(NamedTuple):
    run_id: str
    attempt: int
    seed: int
    fold: int


class LeaseHolder(NamedTuple):
    """One process of a worker. It holds one batch at a time."""

    worker_id: str
    pid: int


def claim(session: Session, run_ids: list[str], holder: LeaseHolder, lease: float) -> list[Claim]:
    """Take those of the runs that are pending and wanted. A run that must go alone is not taken in company."""
    rows = session.run(
        # "|| ''" keeps the planner on the primary key: stale statistics favour the index of all pending runs.
        """SELECT id, attempt + 1, seed, fold FROM run WHERE id IN :ids AND state || '' = 'pending'
        AND (:alone OR NOT solo) AND EXISTS (SELECT 1 FROM study_run WHERE run_id = run.id AND NOT paused)
        {lock_or_skip}""",
        ids=run_ids,
        alone=len(run_ids) == 1,
    )
    taken = sorted(Claim(*row) for row in rows)
    session.run(
        """UPDATE run SET state = 'running', attempt = attempt + 1, stray = false,
            worker_id = :worker_id, pid = :pid, lease_until = {now} + :lease WHERE id IN :ids""",
        ids=[each.run_id for each in taken],
        lease=lease,
        **holder._asdict(),
    )
    return taken


def lock_held(session: Session, claims: Collection[Claim]) -> list[str]:
    """The ids of the claims that still stand. They stay so until the transaction ends."""
    attempts = {each.run_id: each.attempt for each in claims}
    rows = session.run("SELECT id, attempt, state FROM run WHERE id IN :ids ORDER BY id {lock}", ids=list(attempts))
    return [run_id for run_id, attempt, state in rows if (attempt, state) == (attempts[run_id], "running")]


def renew(session: Session, claims: Sequence[Claim], lease: float) -> int:
    """Extend the leases, and return how many still stand."""
    held = lock_held(session, claims)
    session.run("UPDATE run SET lease_until = {now} + :lease WHERE id IN :ids", ids=held, lease=lease)
    return len(held)


def release(session: Session, claims: Sequence[Claim]) -> None:
    session.run(f"UPDATE run SET {REQUEUED} WHERE id IN :ids", ids=lock_held(session, claims))


def release_worker(session: Session, worker_id: str) -> None:
    _requeue_lost(session, "worker_id = :worker_id", worker_id=worker_id)


def expire_leases(session: Session, interval: float, grace: float) -> bool:
    """Free the runs of silent workers, unless someone did within `interval`. Return whether we did.

    If no one could for `grace` seconds, the database was away: workers get that long again to renew.
    """
    gap = session.run("SELECT {now} - reconciled_at FROM platform {lock_or_skip}").scalar()
    if gap is None or 0 <= gap < interval:
        return False
    session.run("UPDATE platform SET reconciled_at = {now}")
    if gap > grace:
        ending = running(session, "lease_until < {now} + :grace", grace=grace)
        session.run("UPDATE run SET lease_until = {now} + :grace WHERE id IN :ids", ids=ending, grace=grace)
    else:
        _requeue_lost(session, "lease_until < {now}")
    if session.postgres:
        end_frozen_copies(session)
    return True


def running(session: Session, condition: str, lock: str = "{lock_or_skip}", **values: Any) -> list[str]:
    # "|| ''" keeps the planner on the small index of running runs, where it might walk the primary key for its order.
    sql = f"SELECT id FROM run WHERE state = 'running' AND {condition} ORDER BY id || '' {lock}"
    return list(session.run(sql, **values).scalars())


def record_crash_nodes(session: Session, run_ids: list[str]) -> None:
    """Record on which node each of these runs went down, if it was alone there."""
    session.run(
        """INSERT INTO crash SELECT run.id, host, memory FROM run JOIN worker ON worker.id = run.worker_id
        WHERE run.id IN :ids AND solo ON CONFLICT DO NOTHING""",
        ids=run_ids,
    )


def _requeue_lost(session: Session, condition: str, **values: Any) -> None:
    if ids := running(session, condition, **values):
        record_crash_nodes(session, ids)  # as when a job is killed whole for its memory: another node may do better
        session.run(
            f"UPDATE run SET {REQUEUED}, losses = losses + 1, solo = solo OR losses >= :isolate_at WHERE id IN :ids",
            ids=ids,
            isolate_at=LOSSES_BEFORE_ISOLATION - 1,
        )
        session.run(
            "UPDATE run SET state = 'failed', stray = false, error = :cause WHERE id IN :ids AND losses >= :limit",
            ids=ids,
            limit=MAX_LOSSES,
            cause=f"its whole worker was lost {MAX_LOSSES} times, as when a job runs out of memory or time",
        )
