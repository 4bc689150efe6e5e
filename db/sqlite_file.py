"""A SQLite file in its surroundings: a local, network or read-only folder, and users who copy or remove it."""

import fcntl
import logging
import os
import shutil
import sqlite3
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.db import sqlite_functions
from swarmsweep.db.network_folder import HostLease, is_on_network

MIN_VERSION = (3, 34)
BUSY_SECONDS = 30
WHOLE_SECONDS = 15  # how long an older reader may hold up the last commits on their way into the file
SIDE_FILES = ("-wal", "-shm", "-journal")

log = logging.getLogger(__name__)


@contextmanager
def locked_folder(folder: Path, wait: bool = True) -> Iterator[bool]:
    """Say whether the lock is held: another may have it, and some network folders have none."""
    with ExitStack() as stack:
        try:
            stack.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            held = True
        except OSError:
            held = False
        yield held


class _Connection(sqlite3.Connection):
    release: Callable[[], object] = staticmethod(lambda: None)

    def close(self) -> None:
        super().close()
        self.release()


@lru_cache(16)
def _keeps_a_log(path: Path, _changed_at: int) -> bool:
    with path.open("rb") as file:
        return file.read(20)[18:] == b"\2\2"


class SqliteFile:
    """On a local disk it keeps a write-ahead log, so that readers hold up no writer. That is unsafe over a network."""

    def __init__(self, path: Path) -> None:
        if sqlite3.sqlite_version_info < MIN_VERSION:
            raise SwarmsweepError(
                f"This Python has SQLite {sqlite3.sqlite_version}, and swarmsweep needs 3.34 or newer. "
                "Use a newer Python, such as conda-forge's, or set SWARMSWEEP_DB to a postgresql:// URL."
            )
        self.path = path.resolve()
        self._on_network = is_on_network(self.path)
        self._lease: HostLease | None = None
        self._lock = threading.Lock()
        self._has_journal = False

    @property
    def writable(self) -> bool:
        return os.access(self.path.parent, os.W_OK) and (os.access(self.path, os.W_OK) or not self.path.exists())

    def _beside(self, suffix: str) -> Path:
        return Path(f"{self.path}{suffix}")

    def identity(self) -> tuple[int, int] | None:
        """It changes when the file is removed or replaced."""
        try:
            status = self.path.stat()
        except FileNotFoundError:
            return None
        return status.st_dev, status.st_ino

    def create(self) -> None:
        """A removed database's side files stay while someone has it open, and must not be taken for ours."""
        if not self.writable:
            raise SwarmsweepError(f"There is no database {self.path}, and its folder is read-only.")
        with locked_folder(self.path.parent):
            if not self.path.exists():
                for suffix in SIDE_FILES:
                    self._beside(suffix).unlink(missing_ok=True)
                self.path.touch()

    def hold(self) -> None:
        """Call it before each transaction."""
        if self._on_network and self.writable:
            with self._lock:
                if not self._lease or self._lease.lapsed:
                    self.release()
                    self._lease = HostLease(self.path)

    def release(self) -> None:
        if self._lease:
            self._lease.release()
        self._lease = None

    def unlocked_since(self) -> int | None:
        """When the file last changed, if we must read it without locks: a log needs side files that we cannot make."""
        if self.writable or any(self._beside(suffix).exists() for suffix in SIDE_FILES) or not self.path.exists():
            return None
        changed_at = self.path.stat().st_mtime_ns
        return changed_at if _keeps_a_log(self.path, changed_at) else None

    def connect(self) -> _Connection:
        mode = "mode=rw" if self.writable else "immutable=1" if self.unlocked_since() else "mode=ro"
        options: dict[str, Any] = {"isolation_level": None, "check_same_thread": False, "uri": True}
        uri = f"{self.path.as_uri()}?{mode}"
        connection = sqlite3.connect(uri, timeout=BUSY_SECONDS, factory=_Connection, **options)
        sqlite_functions.register(connection)
        connection.execute("PRAGMA foreign_keys = ON")
        return connection

    def reader(self) -> sqlite3.Connection:
        """For the caller to keep. It has a lease of its own, until it is closed."""
        (own := SqliteFile(self.path)).hold()
        connection = own.connect()
        connection.release = weakref.finalize(connection, own.release)
        connection.execute("PRAGMA query_only = ON")
        connection.execute("SELECT count(*) FROM sqlite_master")  # a temporary copy then outlives its name
        return connection

    def choose_journal(self, connection: sqlite3.Connection) -> None:
        """Only before a write, since the choice is stored in the file."""
        deadline = time.monotonic() + BUSY_SECONDS
        while not self._has_journal:  # the busy timeout does not cover this switch
            try:
                connection.execute(f"PRAGMA journal_mode = {'DELETE' if self._on_network else 'WAL'}")
                self._has_journal = True
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    def checkpoint_log(self) -> None:
        """Move every commit from the log into the file, so that a copy of the file alone holds it."""
        deadline = time.monotonic() + WHOLE_SECONDS
        with closing(self.connect()) as connection:
            _, ours, moved = connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
            while self._beside("-wal").exists() and not self._on_network and not 0 <= ours <= moved:
                if time.monotonic() > deadline:
                    log.warning(
                        "Another program holds an old read of %s open, which keeps the newest results in its -wal "
                        "file. Close that program before you copy the file, or copy with `swarmsweep transfer`.",
                        self.path,
                    )
                    return
                time.sleep(0.05)
                _, logged, moved = connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
                ours = logged if ours < 0 or 0 <= logged < ours else ours  # the log starts anew once all has moved

    @property
    def needs_copy(self) -> bool:
        """Whether it has a log, and no index to that log, which we cannot make here."""
        return not self.writable and self._beside("-wal").exists() and not self._beside("-shm").exists()

    def copy_to(self, target: Path) -> None:
        if self.needs_copy:
            for suffix in ("", "-wal"):
                shutil.copyfile(self._beside(suffix), f"{target}{suffix}")
            return
        self.hold()
        with closing(self.connect()) as source, closing(sqlite3.connect(target)) as copy:
            source.backup(copy)
