"""Only a few of a worker's children connect at once, so that a large machine cannot fill the server's connections."""

import fcntl
import random
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

AT_ONCE = 4


@contextmanager
def connection_slot(shared_file: int) -> Iterator[None]:
    """Lock one of the file's first bytes. Unlike a semaphore, such a lock ends with a process that is killed."""
    while (place := _free_place(shared_file)) is None:
        time.sleep(random.uniform(0.005, 0.1))
    try:
        yield
    finally:
        fcntl.lockf(shared_file, fcntl.LOCK_UN, 1, place)


def _free_place(shared_file: int) -> int | None:
    for place in range(AT_ONCE):
        with suppress(BlockingIOError, PermissionError):
            fcntl.lockf(shared_file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, place)
            return place
    return None
