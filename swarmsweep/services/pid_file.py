"""A record of a server's process that cannot be mistaken for another process."""

import json
import socket
from pathlib import Path

import psutil

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.services.config import write_private


def is_alive(process: psutil.Process) -> bool:
    """A zombie is dead, though where nothing reaps it, it keeps its pid for good."""
    try:
        # The threads of a killed process hold its port a moment longer than its first thread lives.
        return bool(process.is_running() and (process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1))
    except psutil.NoSuchProcess:
        return False


class PidFile:
    def __init__(self, path: Path) -> None:
        self.path = path

    def write(self, pid: int) -> None:
        write_private(self.path, json.dumps(self._describe(psutil.Process(pid))))

    def process(self) -> psutil.Process | None:
        """The recorded process, if it is still alive."""
        try:
            record = json.loads(self.path.read_text())
            if record["host"] != socket.gethostname():
                # Two machines that share the folder would write to the same data files.
                raise SwarmsweepError(
                    f"These services were started on {record['host']}. Stop them there, "
                    f"or delete {self.path} if you are sure that they no longer run."
                )
            process = psutil.Process(record["pid"])
            return process if record == self._describe(process) and is_alive(process) else None
        except FileNotFoundError, psutil.NoSuchProcess:
            return None
        except ValueError, KeyError, TypeError:
            raise SwarmsweepError(f"{self.path} is damaged. Delete it if its server has stopped.") from None

    def _describe(self, process: psutil.Process) -> dict[str, object]:
        return {
            "host": socket.gethostname(),
            "pid": process.pid,
            # Pids are reused. Counted from boot, the start time stays put when the clock is set.
            "started": round(process.create_time() - psutil.boot_time(), 2),
            # A copy of the folder does not own the original's servers.
            "folder": self.path.parent.stat().st_ino,
        }
