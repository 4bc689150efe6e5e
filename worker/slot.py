"""A slot: one child process that trains, and the parent's side of it, which survives the child's death."""

import json
import logging
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.db import crashes
from swarmsweep.db.claims import LeaseHolder
from swarmsweep.db.connection import Database
from swarmsweep.scheduler.batching import Batch
from swarmsweep.study import own_code
from swarmsweep.worker.retry import retry_transaction

# One and two BLAS threads give different bits, and the slots already fill the cores.
ONE_BLAS_THREAD = dict.fromkeys(
    ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)

log = logging.getLogger(__name__)


class Slot:
    def __init__(self, database: Database, worker_id: str, stop: threading.Event, shared_file: int) -> None:
        self._shared_file = shared_file
        self._database, self._worker_id, self._stop = database, worker_id, stop
        self._child = self._spawn()
        self._killed = False

    def _spawn(self) -> subprocess.Popen[bytes]:
        # The child inherits this mask: Ctrl-C is the parent's business, and SIGTERM waits for a handler.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGTERM])
        try:
            child = subprocess.Popen(
                [sys.executable, "-P", "-m", "swarmsweep.worker.child"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                pass_fds=[self._shared_file],
                env=os.environ | ONE_BLAS_THREAD,
            )
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        _send(
            child, [self._database.address.secret, self._worker_id, self._shared_file, list(map(str, own_code.places))]
        )
        return child

    def work(self, batch: Batch) -> str | None:
        """Have the batch trained. Return why this installation had to leave it to others, if it had to."""
        if self._stop.is_set():
            return None
        if self._child.poll() is not None:
            self.close()
            self._child = self._spawn()
        child = self._child
        assert child.stdout
        _send(child, batch)
        if self._stop.is_set():
            self.interrupt()
        line = child.stdout.readline()
        answer = json.loads(line) if line else {"crash": _cause_of_death(child.wait())}
        if "trouble" in answer:
            raise SwarmsweepError(str(answer["trouble"]))
        if (cause := answer.get("crash")) and not self._killed:
            self._record_crash(cause)
        return answer.get("refusal")

    def _record_crash(self, cause: str) -> None:
        holder = LeaseHolder(self._worker_id, self._child.pid)
        held = retry_transaction(self._database.write, self._stop, lambda s: crashes.record(s, holder, cause))
        if held:
            log.warning("A batch of %d %s crashed: %s", held, "run" if held == 1 else "runs", cause)
        elif (self._child.returncode or 0) > 0 or self._child.returncode is None:
            raise SwarmsweepError(f"A training process failed before it took any run: {cause}")

    def interrupt(self) -> None:
        """Tell the child to save and hand back its work."""
        assert self._child.stdin
        with suppress(OSError):
            self._child.stdin.close()

    def kill(self) -> None:
        """For a child that does not heed `interrupt`. Its runs are not to blame."""
        self._killed = True
        self._child.kill()

    def close(self) -> None:
        self.interrupt()
        self._child.wait()
        assert self._child.stdout
        self._child.stdout.close()


def _send(child: subprocess.Popen[bytes], message: Any) -> None:
    assert child.stdin
    with suppress(OSError, ValueError):  # a dead or interrupted child shows as a missing answer
        child.stdin.write(json.dumps(message).encode() + b"\n")
        child.stdin.flush()


def _cause_of_death(status: int) -> str | None:
    if status >= 0:
        return f"the process exited with status {status}" if status else None
    hint = ", as when it runs out of memory" if status == -signal.SIGKILL else ""
    return f"the process was killed by {signal.Signals(-status).name}{hint}"
