"""One study's batches go straight from the database to a process pool, with no broker."""

import threading
from collections import deque
from types import TracebackType
from typing import Self

from swarmsweep.db.connection import Database
from swarmsweep.scheduler.batching import Batch, pending_batches, requeued_batches
from swarmsweep.worker.pool import ProcessPool


class LocalDispatcher:
    """Several pools can work on one study: a claim that another has won is simply refused."""

    def __init__(self, database: Database, pool: ProcessPool, study_id: int, wake: threading.Event) -> None:
        """`wake` is set whenever the pool needs `refill` to be called, and while `eager` after every batch."""
        self._database, self._pool, self._study_id, self._wake = database, pool, study_id, wake
        self._batches: deque[Batch] = deque()
        self._change = threading.Condition()
        self._busy = 0
        self.eager = False
        self._error: Exception | None = None
        self._threads = [threading.Thread(target=self._feed) for _ in range(pool.size)]

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        self._pool.interrupt()
        with self._change:
            self._change.notify_all()
        try:
            for thread in self._threads:
                thread.join()
        except KeyboardInterrupt:  # a second Ctrl-C does not wait
            self._pool.kill()
            raise

    @property
    def idle(self) -> bool:
        with self._change:
            return not self._batches and not self._busy

    def refill(self) -> None:
        """Put runs that came back at the front, look for more work if there is none, and pass on errors."""
        if self._error:
            raise self._error
        found = requeued_batches(self._database, self._pool.size, self._study_id)
        if not found and not self._batches and self._busy < self._pool.size and not self._pool.refusals:
            found = pending_batches(self._database, self._study_id, self._pool.size)
        with self._change:
            self._batches.extendleft(reversed(found))
            self._change.notify_all()

    def add(self, batches: list[Batch]) -> None:
        with self._change:
            self._batches.extend(batches)
            self._change.notify_all()

    def _feed(self) -> None:
        while True:
            with self._change:
                self._change.wait_for(lambda: self._batches or self._pool.stop.is_set())
                if self._pool.stop.is_set():
                    return
                batch = self._batches.popleft()
                self._busy += 1
            try:
                self._pool.work(batch)
            except Exception as error:
                self._error = error
                self._pool.interrupt()
            with self._change:
                self._busy -= 1
            if self._error or self.eager or self.idle:
                self._wake.set()
