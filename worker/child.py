"""The process behind a slot. It reads a batch per line of its input and answers each with a line of JSON.

The end of its input, which also comes when its parent dies, tells it to hand back its work and exit.
"""

import json
import os
import queue
import signal
import sys
import threading
import traceback
from pathlib import Path
from typing import Any

from swarmsweep.core.errors import UnavailableError
from swarmsweep.db.claims import LeaseHolder
from swarmsweep.db.connection import Database
from swarmsweep.scheduler.timing import Timing
from swarmsweep.study import own_code
from swarmsweep.worker.batch import BatchRunner
from swarmsweep.worker.connection_limit import connection_slot

_PACKAGE = f"{Path(__file__).parents[1]}/"


def _answer(runner: BatchRunner, run_ids: list[str]) -> dict[str, Any]:
    try:
        return {"refusal": runner.work(run_ids)}
    except UnavailableError as error:  # the database's trouble, not a run's
        return {"trouble": str(error)}
    except Exception as error:
        if line := own_code.last_own_line(error):
            return {"crash": f"{line}{type(error).__name__}: {error}"}
        frames = traceback.extract_tb(error.__traceback__)
        theirs = [frame for frame in frames if not frame.filename.startswith(_PACKAGE)]  # the first is a plug-in's
        place, kind = (
            [*theirs, frames[-1]][0],
            "MemoryError" if isinstance(error, MemoryError) else type(error).__name__,
        )
        return {"crash": f"{kind}: {error} (in {Path(place.filename).name}, line {place.lineno})"}


def main() -> None:
    stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
    answers = os.dup(1)
    os.dup2(2, 1)  # a stray print must not be taken for an answer
    requests: queue.SimpleQueue[str] = queue.SimpleQueue()

    def listen() -> None:
        for line in sys.stdin:
            requests.put(line)
        stop.set()
        requests.put("")

    threading.Thread(target=listen, daemon=True).start()
    if not (greeting := requests.get()):
        return
    location, worker_id, shared_file, code = json.loads(greeting)
    own_code.places.extend(map(Path, code))
    database = Database(location, connection_slot=lambda: connection_slot(shared_file))
    runner = BatchRunner(database, LeaseHolder(worker_id, os.getpid()), Timing.from_environment(), stop)
    while (line := requests.get()) and not stop.is_set():
        try:
            os.write(answers, json.dumps(_answer(runner, json.loads(line))).encode() + b"\n")
        except BrokenPipeError:
            break
    runner.database.close(whole=False)  # its parent sees to that


if __name__ == "__main__":
    main()
    os._exit(0)  # the listening thread still holds the input, which a normal exit would trip over
