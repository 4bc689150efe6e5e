"""The cluster worker: Celery takes messages from Redis, and a thread per slot passes each to the process pool."""

import json
import logging
import signal
import threading
import time
from collections.abc import Callable
from typing import Any

from celery.concurrency.thread import TaskPool
from celery.worker import state
from celery.worker.consumer import Consumer
from kombu.asynchronous import get_event_loop

from swarmsweep.core.errors import SwarmsweepError, UnavailableError
from swarmsweep.db import backlog, races
from swarmsweep.db.connection import Database
from swarmsweep.scheduler.batching import MAX_BATCH_RUNS
from swarmsweep.scheduler.broker import TASK, Queue
from swarmsweep.scheduler.racing import Decider
from swarmsweep.scheduler.reconcile import publish, reconcile
from swarmsweep.scheduler.timing import Timing
from swarmsweep.worker.pool import ProcessPool
from swarmsweep.worker.retry import Outage

TROUBLE_PAUSE = 5.0

log = logging.getLogger(__name__)


class PromptPool(TaskPool):
    """Wakes the event loop when a task ends; left alone, it would ask for the next up to a second later."""

    def on_apply(self, *args: Any, **kwargs: Any) -> Any:
        result = super().on_apply(*args, **kwargs)
        result.f.add_done_callback(lambda _: _wake_event_loop())
        return result


class EagerConsumer(Consumer):
    """Tries a lost broker every second, where Celery would back off to half a minute."""

    def start(self) -> None:
        self.connection_errors += (json.JSONDecodeError,)  # junk in the list is no reason to die
        super().start()

    def ensure_connected(self, conn: Any) -> Any:
        conn.ensure_connection(interval_start=1, interval_step=0, interval_max=1, callback=state.maybe_shutdown)
        return super().ensure_connected(conn)


def _wake_event_loop() -> None:
    if loop := get_event_loop():
        loop.call_soon(lambda: None)


class ClusterWorker:
    def __init__(self, database: Database, queue: Queue, slots: int, idle_limit: float | None) -> None:
        self._database, self._queue, self._idle_limit = database, queue, idle_limit
        self._timing = Timing.from_environment()
        self._pool = ProcessPool(database, slots)
        self._stop = threading.Event()
        self._needed_at = time.monotonic()
        self._crashed = False
        self._decider, self._batch_ended = Decider(database), threading.Event()

    def serve(self) -> None:
        """Work until SIGTERM, Ctrl-C or the idle limit. Unfinished runs are saved and handed back."""

        def train(run_ids: Any) -> None:
            self._train(run_ids)

        self._queue.app.task(name=TASK, shared=False)(train)
        self._queue.app.set_default()  # the pool's threads look the task up there
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: self._stop.set())
        with self._pool:
            controller = self._queue.app.WorkController(
                concurrency=self._pool.size,
                pool_cls=PromptPool,
                consumer_cls=EagerConsumer,
                without_mingle=True,
                without_gossip=True,
                without_heartbeat=True,
            )
            # Deciding may wait for a long submission's lock, which must not hold up the heartbeat.
            for task, wake in ((self._supervise, self._stop), (self._decide, self._batch_ended)):
                threading.Thread(target=self._repeat, args=(task, wake), daemon=True).start()
            threading.Thread(target=self._shut_down_when_told, daemon=True).start()
            controller.start()
            if self._crashed or not self._stop.is_set():
                raise SwarmsweepError("The worker stopped on the error above. Its runs were handed back.")

    def _train(self, run_ids: Any) -> None:
        if not (
            isinstance(run_ids, list)
            and len(run_ids) <= MAX_BATCH_RUNS
            and all(isinstance(run_id, str) and run_id.isprintable() for run_id in run_ids)
        ):
            log.warning("Dropped a message that is not a batch of run ids.")
            return
        try:
            if self._pool.work(run_ids):
                self._needed_at = time.monotonic()
            if self._decider.racing:
                self._batch_ended.set()
        except SwarmsweepError as error:
            log.error("%s", error)
            self._stop.wait(TROUBLE_PAUSE)

    def _supervise(self) -> None:
        self._pool.record_heartbeat()
        reconcile(self._database, self._queue, self._timing)
        self._stop_if_idle()

    def _decide(self) -> None:
        self._batch_ended.clear()
        for batches, priority in self._decider.decide():
            publish(self._queue, batches, priority)

    def _repeat(self, task: Callable[[], None], wake: threading.Event) -> None:
        outage = Outage()
        while not self._stop.is_set():
            try:
                task()
                outage.over()
            except UnavailableError as error:
                outage.seen(error)
                self._needed_at = time.monotonic()  # there may be work that we cannot see
            except Exception as error:  # without its supervisor, a worker would look alive and recover nothing
                log.error("%s", error, exc_info=not isinstance(error, SwarmsweepError))
                self._crashed = True
                self._stop.set()
            wake.wait(min(2.0, 1.5 * self._timing.reconcile))

    def _stop_if_idle(self) -> None:
        """Runs that others hold count as work, since they may yet come back; runs we cannot compute do not."""
        if self._idle_limit is None:
            return
        with self._database.read() as session:
            waiting = not self._pool.refusals and backlog.has_runs(session, "pending")
            waiting = waiting or (
                not (self._pool.refusals or self._decider.refusals) and races.runs_to_come(session) > 0
            )
            if waiting or backlog.has_runs(session, "running"):
                self._needed_at = time.monotonic()
                return
        if time.monotonic() - self._needed_at >= self._idle_limit:
            log.info("No work is left.")
            self._stop.set()

    def _shut_down_when_told(self) -> None:
        self._stop.wait()
        state.should_stop = 0
        self._pool.interrupt()
        _wake_event_loop()
