"""Waiting out a server that is away."""

import logging
import random
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager

from swarmsweep.core.errors import DiskFullError, UnavailableError
from swarmsweep.db.connection import Session

MAX_PAUSE = 1.0
QUIET_SECONDS = 2.0  # a restart or a full connection table is over before it is worth a line
SHUTDOWN_RETRY_SECONDS = 10.0  # how long to keep trying once told to stop: SLURM kills after 30
STARTUP_RETRY_SECONDS = 300
UNKNOWN_HOST = ("Name or service not known", "nodename nor servname", "No address associated")

log = logging.getLogger(__name__)


class Outage:
    """Logs the start and the end of an outage, and not every failed try."""

    def __init__(self) -> None:
        self._began: float | None = None
        self._told = False

    def seen(self, error: UnavailableError) -> None:
        self._began = self._began or time.monotonic()
        if not self._told and time.monotonic() - self._began > QUIET_SECONDS:
            log.warning("%s. Waiting for it.", str(error).rstrip("."))
            self._told = True

    def over(self) -> None:
        if self._told:
            log.info("The server is back.")
        self._began, self._told = None, False


def wait_for_server[T](step: Callable[[], T]) -> T:
    """A command's first or last step. It waits a while for a server that is away, but not for an unknown host."""
    deadline, told = time.monotonic() + STARTUP_RETRY_SECONDS, False
    while True:
        try:
            return step()
        except UnavailableError as error:
            wrong = isinstance(error, DiskFullError) or any(sign in str(error) for sign in UNKNOWN_HOST)
            if wrong or time.monotonic() > deadline:
                raise
            if not told:
                log.warning("%s. Waiting for it, for up to %s s.", str(error).rstrip("."), STARTUP_RETRY_SECONDS)
            told = True
        time.sleep(MAX_PAUSE)


def retry_transaction[T](
    begin: Callable[[], AbstractContextManager[Session]], stop: threading.Event, step: Callable[[Session], T]
) -> T:
    """Repeat a transaction until it commits. `step` must be harmless if its commit did get through."""
    pause, deadline = 0.02, None
    while True:
        try:
            with begin() as session:
                return step(session)
        except DiskFullError:
            raise
        except UnavailableError:
            if stop.is_set() and time.monotonic() > (deadline := deadline or time.monotonic() + SHUTDOWN_RETRY_SECONDS):
                raise
        time.sleep(pause * random.uniform(0.5, 1))
        pause = min(MAX_PAUSE, 2 * pause)
