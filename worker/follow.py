"""Seeing a submitted study through: on local cores, on the cluster, or on both."""

import re
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, NamedTuple

from swarmsweep.core.errors import DiskFullError, SwarmsweepError, UnavailableError
from swarmsweep.db import claims, progress, studies, workers
from swarmsweep.db.connection import Database
from swarmsweep.db.progress import RunCounts
from swarmsweep.scheduler.racing import Decider
from swarmsweep.scheduler.timing import Timing
from swarmsweep.worker.advice import advise_on_study
from swarmsweep.worker.local import LocalDispatcher
from swarmsweep.worker.machine import usable_cores
from swarmsweep.worker.pool import ProcessPool
from swarmsweep.worker.retry import Outage

if TYPE_CHECKING:
    from swarmsweep.scheduler.broker import Queue

TICK_SECONDS = 0.5
MIN_TICK = 0.05
WATCHING_SHARE = 0.01  # of one core: counting a huge study is left to fewer ticks


class StudyStatus(NamedTuple):
    progress: RunCounts
    slots: int  # of the live workers that serve the study
    refusals: list[str]  # why they left runs to others


def follow(
    database: Database,
    study_id: int,
    local_slots: int | None,
    queue: Queue | None = None,
    show: Callable[[StudyStatus], None] = lambda _: None,
    afterwards: Sequence[int] = (),
) -> RunCounts:
    """Return once no run of the study is pending or running. On any exception, work is handed back first.

    The studies that the caller follows `afterwards` count as waited for, so that nobody displaces them.
    """
    timing, outage, wake = Timing.from_environment(), Outage(), threading.Event()
    local_slots = local_slots or (0 if queue else usable_cores())
    pool: ProcessPool | None = None  # it has no slots if this process only follows
    dispatcher: LocalDispatcher | None = None
    waiting: list[ProcessPool] = []
    decider = Decider(database, study_id)
    with ExitStack() as stack:
        next_look, ran_dry = 0.0, False
        while True:
            try:
                for later in afterwards[len(waiting) :]:
                    waiting.append(stack.enter_context(ProcessPool(database, 0, later)))
                for each in filter(None, [pool, *waiting]):
                    each.record_heartbeat()
                _decide(decider, dispatcher, queue)
                if dispatcher:
                    dispatcher.eager = decider.racing
                    dispatcher.refill()
                if (began := time.monotonic()) >= next_look or (ran_dry and dispatcher and dispatcher.idle):
                    show(status := _read_status(database, study_id))
                    if not status.progress.open:
                        return status.progress
                    if not pool:  # inside the loop, since starting needs the database too
                        if local_slots:
                            advise_on_study(database, study_id)
                        pool = stack.enter_context(
                            ProcessPool(database, min(local_slots, status.progress.open), study_id)
                        )
                        dispatcher = (
                            stack.enter_context(LocalDispatcher(database, pool, study_id, wake)) if pool.size else None
                        )
                        continue
                    next_look = began + _pause(time.monotonic() - began, status.progress)
                    refused = pool.refusals or decider.refusals
                    if refused and dispatcher and dispatcher.idle and status.slots == pool.size:
                        raise SwarmsweepError("This installation cannot compute the runs that are left.")
                _reconcile(database, queue, timing)
                outage.over()
            except DiskFullError:
                raise
            except UnavailableError as error:
                outage.seen(error)
                next_look = time.monotonic() + TICK_SECONDS
            ran_dry = wake.wait(min(TICK_SECONDS, timing.reconcile, max(MIN_TICK, next_look - time.monotonic())))
            wake.clear()


def _pause(look_seconds: float, counts: RunCounts) -> float:
    """Until the next look: long enough to cost little, but not past the study's likely end."""
    cheap = min(10, max(TICK_SECONDS, look_seconds / WATCHING_SHARE))
    return min(cheap, max(5 * look_seconds, counts.seconds_left / 2)) if counts.seconds_left else cheap


def _read_status(database: Database, study_id: int) -> StudyStatus:
    with database.snapshot() as session:
        counts = progress.of_study(session, study_id)
        name, paused = studies.name_and_pause(session, study_id)
        serving = workers.serving(workers.live(session), study_id)
        refusals = [] if counts.running else workers.refusals(session, serving, study_id)
    if paused and counts.pending and not counts.running:
        if re.search(r"@\d+$", name):
            raise SwarmsweepError(f"Another study took this one's name. It stays, paused, as {name!r}.")
        raise SwarmsweepError("The study was paused. The same command resumes it.")
    return StudyStatus(counts, sum(w.slots for w in serving), refusals)


def _decide(decider: Decider, dispatcher: LocalDispatcher | None, queue: Queue | None) -> None:
    for batches, priority in decider.decide():
        if dispatcher:
            dispatcher.add(batches)
        if queue:
            from swarmsweep.scheduler.reconcile import publish

            publish(queue, batches, priority)


def _reconcile(database: Database, queue: Queue | None, timing: Timing) -> None:
    if queue:
        from swarmsweep.scheduler.reconcile import reconcile

        reconcile(database, queue, timing)
    else:
        with database.write() as session:
            claims.expire_leases(session, timing.reconcile, timing.grace)
