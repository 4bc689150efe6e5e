"""A worker's slots on one machine. Celery's tasks and the local pool both hand their batches to a process pool."""

import logging
import queue
import tempfile
import threading
import time
from contextlib import suppress
from types import TracebackType
from typing import Self

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.db import claims, crashes, workers
from swarmsweep.db.connection import Database, Session
from swarmsweep.scheduler.batching import Batch
from swarmsweep.worker import machine
from swarmsweep.worker.slot import Slot

HEARTBEAT_SECONDS = 3.0
SHUTDOWN_SECONDS = 20.0  # SLURM kills 30 s after SIGTERM

log = logging.getLogger(__name__)


class ProcessPool:
    def __init__(self, database: Database, size: int, study_id: int | None = None) -> None:
        """A process pool of size 0 only shows that someone waits for the study."""
        self.size = size
        self.stop = threading.Event()
        self.refusals: set[str] = set()
        self._database = database
        self._worker = machine.this_worker(size, study_id)
        self._idle: queue.LifoQueue[Slot] = queue.LifoQueue()
        self._slots: list[Slot] = []
        self._heartbeat_at = time.monotonic()
        self._kill_timer = threading.Timer(SHUTDOWN_SECONDS, self.kill)
        self._kill_timer.daemon = True

    def __enter__(self) -> Self:
        with self._database.write() as session:
            # No need to wait out the leases of processes that are known to be gone.
            for other in workers.not_stopped_on(session, self._worker.host):
                if workers.is_gone(other):
                    _release_and_stop(session, other.id)
            self._write_heartbeat(session)
        self._connection_locks = tempfile.TemporaryFile()
        for _ in range(self.size):
            self._slots.append(Slot(self._database, self._worker.id, self.stop, self._connection_locks.fileno()))
            self._idle.put(self._slots[-1])
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        self.interrupt()
        for slot in self._slots:
            slot.close()
        self._kill_timer.cancel()
        self._connection_locks.close()
        with suppress(SwarmsweepError), self._database.write() as session:  # else the leases run out
            _release_and_stop(session, self._worker.id)

    def work(self, batch: Batch) -> bool:
        """Train a batch on a free slot, from any thread. Return False if it had to be left to others."""
        slot = self._idle.get()
        try:
            refusal = slot.work(batch)
        finally:
            self._idle.put(slot)
        if refusal and refusal not in self.refusals:
            self.refusals.add(refusal)
            log.warning("%s", refusal)
        return not refusal

    def record_heartbeat(self) -> None:
        """Show as live in `status`. Call it often: it writes only when due."""
        if time.monotonic() - self._heartbeat_at > HEARTBEAT_SECONDS:
            with self._database.write() as session:
                self._write_heartbeat(session)
            self._heartbeat_at = time.monotonic()

    def _write_heartbeat(self, session: Session) -> None:
        workers.record_heartbeat(session, self._worker)
        if self.size:  # after an outage, a weak worker may have been back first, and alone
            crashes.requeue_failed(session, self._worker)

    def interrupt(self) -> None:
        """Have every slot save and hand back its work. One that is frozen or hung is killed in the end."""
        self.stop.set()
        with suppress(RuntimeError):  # it has been started before
            self._kill_timer.start()
        for slot in self._slots:
            slot.interrupt()

    def kill(self) -> None:
        for slot in self._slots:
            slot.kill()


def _release_and_stop(session: Session, worker_id: str) -> None:
    claims.release_worker(session, worker_id)
    workers.mark_stopped(session, worker_id)
