"""A SQLite file on a network folder serves one host at a time, since file locks there may not reach the others."""

import atexit
import os
import socket
import threading
import uuid
from contextlib import suppress
from pathlib import Path

from swarmsweep.core.errors import SwarmsweepError

NETWORK_FILE_SYSTEMS = (
    *("nfs", "lustre", "gpfs", "beegfs", "ceph", "cifs", "smb", "afs", "panfs", "wekafs", "9p", "ocfs2", "gfs2"),
    *("fuse.",),  # sshfs, GlusterFS and object stores
)
RENEW_SECONDS, SILENT_SECONDS = 5, 60

_MOUNTS = Path("/proc/self/mounts")


def is_on_network(file: Path) -> bool:
    mounts = [line.split()[1:3] for line in _MOUNTS.read_text().splitlines()] if _MOUNTS.exists() else []
    kinds = {Path(place.replace(r"\040", " ")): kind for place, kind in mounts}  # the last mount at a place counts
    return next((kinds[folder] for folder in file.parents if folder in kinds), "").startswith(NETWORK_FILE_SYSTEMS)


class HostLease:
    """A small file beside the database that names this host. A thread keeps it fresh until `release`."""

    def __init__(self, database: Path) -> None:
        self._database, self._host = database, socket.gethostname()
        self._prefix = f"{database.name}-host-"
        self._file = database.with_name(f"{self._prefix}{self._host}-{uuid.uuid4().hex[:8]}")
        self._released = threading.Event()
        self._file.touch()
        atexit.register(self.release)
        self.check()
        threading.Thread(target=self._keep_fresh, daemon=True).start()

    def _keep_fresh(self) -> None:
        while not self._released.wait(RENEW_SECONDS):
            with suppress(OSError):
                os.utime(self._file)

    def check(self) -> None:
        """Raise if another host has a lease. Ages go by the file server's clock, which our own file shows."""
        self._file.touch()
        now = self._file.stat().st_mtime
        for other in self._database.parent.iterdir():
            host = other.name.removeprefix(self._prefix).rpartition("-")[0]
            if not other.name.startswith(self._prefix) or other == self._file:
                continue
            with suppress(FileNotFoundError):
                if now - other.stat().st_mtime > SILENT_SECONDS:
                    other.unlink()
                elif host != self._host:
                    self.release()
                    raise SwarmsweepError(
                        f"{self._database} lies on a network folder and is in use on {host}. Two hosts could corrupt "
                        f"it. Run this command there, or wait until {SILENT_SECONDS} s after that host's last one; "
                        "for several machines, use PostgreSQL."
                    )

    @property
    def lapsed(self) -> bool:
        """As when this process was suspended, and another host took over."""
        return not self._file.exists()

    def release(self) -> None:
        self._released.set()
        self._file.unlink(missing_ok=True)
        atexit.unregister(self.release)
