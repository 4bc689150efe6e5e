"""Keeping the queue in step with the database. Workers and `run` all do this, so no one process is needed."""

from collections.abc import Iterator
from itertools import accumulate, groupby

from swarmsweep.db import backlog, claims
from swarmsweep.db.connection import Database
from swarmsweep.scheduler.batching import Batch, live_slots, pending_batches, requeued_batches
from swarmsweep.scheduler.broker import Queue
from swarmsweep.scheduler.timing import Timing

BYTES_AT_ONCE = 200_000  # a slow link must carry them within the lease and the socket's timeout
BYTES_PER_MESSAGE, BYTES_PER_RUN = 400, 40


def reconcile(database: Database, queue: Queue, timing: Timing) -> None:
    """Free expired leases, and publish whatever is pending and may have no message."""
    with database.write() as session:
        if not claims.expire_leases(session, timing.reconcile, timing.grace):
            return
    epoch, lengths = queue.epoch(), queue.lengths()
    if requeued := requeued_batches(database, live_slots(database)):
        publish(queue, requeued, priority=0)
    # A study's messages wait at its own priority or, for requeued runs, at the top.
    drained = set() if requeued or lengths[0] else {rank for rank, length in enumerate(lengths) if not length}
    with database.read() as session:
        lacking = [
            study
            for study in backlog.publications(session)
            if study.epoch != epoch or (study.priority in drained and backlog.has_runs(session, "pending", study.id))
        ]
    for study in lacking:
        publish_study(database, queue, study.id, study.priority)


def publish_study(database: Database, queue: Queue, study_id: int, priority: int) -> None:
    """Publish all of a study's pending runs. If this is cut short, the lease lapses and another takes over."""
    epoch = queue.epoch()
    with database.write() as session:
        if not backlog.start_publishing(session, study_id, epoch):
            return
    for chunk in _portions(pending_batches(database, study_id, live_slots(database))):
        with database.write() as session:
            backlog.keep_publishing(session, study_id)
        queue.publish(chunk, priority)
    with database.write() as session:
        backlog.finish_publishing(session, study_id)


def publish(queue: Queue, batches: list[Batch], priority: int) -> None:
    for portion in _portions(batches):
        queue.publish(portion, priority)


def _portions(batches: list[Batch]) -> Iterator[list[Batch]]:
    sizes = accumulate(BYTES_PER_MESSAGE + BYTES_PER_RUN * len(batch) for batch in batches)
    for _, together in groupby(zip(sizes, batches, strict=True), lambda each: each[0] // BYTES_AT_ONCE):
        yield [batch for _, batch in together]
