"""Cutting waiting runs into batches."""

import math
from collections.abc import Iterable, Iterator

from swarmsweep.db import backlog, workers
from swarmsweep.db.backlog import PendingRun
from swarmsweep.db.connection import Database

Batch = list[str]

BATCH_SECONDS = 1.5
MIN_BATCH_SECONDS = 0.05
MIN_SHARING, MAX_SHARING = 5, 10  # a batch against the interpreter's time, which its runs share
MAX_BATCH_RUNS = 256
LOWEST_PRIORITY = 9
EXPECTED_SLOTS = 16  # while no worker has started


def batches(runs: Iterable[PendingRun], seconds_left: float, slots: int) -> Iterator[Batch]:
    """Runs of one shape, about BATCH_SECONDS at a time, and less near the end so that no slot stands idle."""
    batch: Batch = []
    shape, room, fair_share = None, 0, seconds_left / (2 * slots)
    for run in runs:
        if run.solo:
            yield [run.run_id]
            continue
        if run.shape != shape or len(batch) == room:
            if batch:
                yield batch
            longest = max(BATCH_SECONDS, MAX_SHARING * run.shared_seconds)
            shortest = max(MIN_BATCH_SECONDS, min(MIN_SHARING * run.shared_seconds, fair_share))
            seconds = min(longest, max(shortest, seconds_left / (2 * slots)))
            batch, shape, room = [], run.shape, min(MAX_BATCH_RUNS, max(1, round(seconds / run.seconds)))
        batch.append(run.run_id)
        seconds_left -= run.seconds
    if batch:
        yield batch


def live_slots(database: Database) -> int:
    with database.read() as session:
        return sum(int(worker.slots) for worker in workers.live(session)) or EXPECTED_SLOTS


def pending_batches(database: Database, study_id: int, slots: int) -> list[Batch]:
    with database.read() as session:
        seconds = backlog.pending_seconds(session, study_id)
        return list(batches(backlog.pending(session, study_id), seconds, slots))


def requeued_batches(database: Database, slots: int, study_id: int | None = None) -> list[Batch]:
    with database.write() as session:
        requeued = backlog.take_requeued(session, study_id)
    return list(batches(requeued, sum(run.seconds for run in requeued), slots))


def priority(seconds: float) -> int:
    """1 for a study of under half a minute, then a step down for each factor of four. 0 is for requeued runs."""
    return min(LOWEST_PRIORITY, 1 + math.ceil(math.log(max(1, seconds / 30), 4)))
