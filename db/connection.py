"""Connections and transactions, the same on PostgreSQL and SQLite."""

import functools
import random
import sqlite3
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from swarmsweep.core.errors import DiskFullError, SwarmsweepError, UnavailableError
from swarmsweep.db import postgres
from swarmsweep.db.address import Address
from swarmsweep.db.sqlite_file import SqliteFile

STALLED_WRITE_SECONDS = 15  # the server ends a frozen client's transaction, and with it its locks
CROWDED_SECONDS = 10
STRUCTURE_LOCK = 0x5357_4545_5000

# SQLite's form, then PostgreSQL's. SQLite needs no row locks, since a writer holds the whole file.
_DIALECTS = {
    # Seconds since 1970.
    "now": ("((julianday('now') - 2440587.5) * 86400)", "date_part('epoch', statement_timestamp())"),
    "lock": ("", "FOR UPDATE"),
    "lock_or_skip": ("", "FOR UPDATE SKIP LOCKED"),
    "key": ("text", 'text COLLATE "C"'),
    "json": ("text", "json"),
    "jsonb": ("text", "jsonb"),
}
_DISK_FULL = ("No space left on device", "disk is full", "Disk quota exceeded")


Row = sa.Row[*tuple[Any, ...]]
Result = sa.CursorResult[*tuple[Any, ...]]


class Session:
    """One transaction. Its SQL may hold the placeholders of `_DIALECTS`."""

    def __init__(self, connection: sa.Connection) -> None:
        self.connection = connection
        self.postgres = connection.dialect.name == "postgresql"

    def run(self, sql: str, /, **values: Any) -> Result:
        """A list or tuple stands for `IN :name`."""
        lists = tuple(name for name, value in values.items() if isinstance(value, list | tuple))
        return self.connection.execute(_statement(sql, self.postgres, lists), values)

    def stream(self, sql: str, **values: Any) -> Result:
        """Rows that are fetched as they are used."""
        statement = _statement(sql, self.postgres, ())
        return self.connection.execute(statement, values, execution_options={"yield_per": 10_000})

    def lock_structure(self) -> None:
        """Wait until no one else changes the schema or the make-up of a study."""
        if self.postgres:
            self.run("SELECT pg_advisory_xact_lock(:key)", key=STRUCTURE_LOCK)

    @property
    def driver(self) -> Any:
        return self.connection.connection.dbapi_connection


@functools.lru_cache(256)
def _statement(sql: str, postgres: bool, lists: tuple[str, ...]) -> sa.TextClause:
    sql = sql.format_map({name: forms[postgres] for name, forms in _DIALECTS.items()})
    return sa.text(sql).bindparams(*(sa.bindparam(name, expanding=True, type_=sa.Text) for name in lists))


class Database:
    """Safe to share between threads. `schema.open_database` makes one whose schema is ready."""

    def __init__(
        self,
        location: str | Path,
        read_only: bool = False,
        connection_slot: Callable[[], AbstractContextManager[None]] = nullcontext,
    ) -> None:
        """`connection_slot` is held around each transaction that needs a new connection."""
        self._connection_slot, self._keeps_connection, self._read_only = connection_slot, False, read_only
        self._wrote = False
        self._file_identity: object = None
        self._scratch: tempfile.TemporaryDirectory[str] | None = None
        self.address = Address.parse(str(location))
        self.postgres = self.address.file is None
        self._open(self.address.file)
        if self.sqlite and self.sqlite.needs_copy:
            self.use_copy()

    @property
    def writable(self) -> bool:
        return not self._read_only and (not self.sqlite or self.sqlite.writable)

    def _open(self, file: Path | None) -> None:
        self.sqlite = SqliteFile(file) if file else None
        if not self.sqlite:
            self._engine = postgres.engine(self.address.url)
            return
        # A reader may stay for days. Between transactions it keeps no connection, and so no side files and no old file.
        pool = sa.NullPool if self._read_only or not self.sqlite.writable else sa.QueuePool
        self._engine = sa.create_engine("sqlite://", creator=self.sqlite.connect, poolclass=pool)

    def __str__(self) -> str:
        return self.address.label

    def close(self, whole: bool = True) -> None:
        """With `whole`, a SQLite file afterwards holds all that was written, whoever else has it open."""
        self._engine.dispose()
        if self.sqlite:
            if whole and self._wrote and self.sqlite.identity() == self._file_identity:
                with suppress(sqlite3.Error):  # on a full disk the log keeps it all
                    self.sqlite.checkpoint_log()
            self.sqlite.release()
        if self._scratch:
            self._scratch.cleanup()
        self._wrote = False

    def use_copy(self, migrate: Callable[[Session], None] = lambda _: None) -> None:
        """From now on read a temporary copy of the SQLite file, and refuse to write."""
        assert self.sqlite
        scratch = tempfile.TemporaryDirectory(prefix="swarmsweep-")
        with self._explained(), self._unchanged():
            self.sqlite.copy_to(copy := Path(scratch.name, "copy.db"))
        self.close()
        self._scratch, self._read_only, self._file_identity = scratch, False, None
        self._open(copy)
        with self.write() as session:
            migrate(session)
        self._read_only, self._wrote = True, False

    def reader(self) -> Any:
        """A DB-API connection for the caller to keep. Its transactions are read-only."""
        if self.sqlite and self.sqlite.unlocked_since():  # its owner could change it under the reader
            self.use_copy()
        with self._explained():
            if self.sqlite:
                return self.sqlite.reader()
            pooled = self._engine.raw_connection()
            connection: Any = pooled.driver_connection
            pooled.detach()
            postgres.make_reader(connection)
            return connection

    @contextmanager
    def read(self, *settings: str) -> Iterator[Session]:
        """A transaction that is rolled back at its end."""
        with self._session() as session:
            read_only = ["transaction_read_only = on"] * self._read_only
            session.run(postgres.transaction_settings(*settings, *read_only) if self.postgres else "BEGIN")
            yield session

    def snapshot(self) -> AbstractContextManager[Session]:
        """Like `read`, but every query sees the database as the first one did."""
        return self.read("transaction_isolation = 'repeatable read'")

    @contextmanager
    def write(self, stall_seconds: int = STALLED_WRITE_SECONDS) -> Iterator[Session]:
        if not self.writable:
            raise SwarmsweepError(
                f"Cannot write to {self}: it or its folder is read-only. "
                "To work on a study, copy it elsewhere with `swarmsweep transfer`."
            )
        with self._session() as session:
            if self.sqlite:
                self.sqlite.choose_journal(session.driver)
                session.run("BEGIN IMMEDIATE")
            else:
                session.run(postgres.transaction_settings(f"idle_in_transaction_session_timeout = '{stall_seconds}s'"))
            yield session
            session.connection.commit()
            self._wrote = True

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sa.exc.DBAPIError as error:
            raise self._explain(error.orig, error.connection_invalidated) from error
        except self._engine.dialect.loaded_dbapi.Error as error:
            raise self._explain(error, False) from error

    @contextmanager
    def _unchanged(self) -> Iterator[None]:
        """A read without locks counts only if nobody wrote meanwhile."""
        file = self.sqlite
        since = file and file.unlocked_since()
        yield
        if file and since and file.path.stat().st_mtime_ns != since:
            raise UnavailableError(f"{self} was changed by its owner while it was being read. Try again.")

    def _check_file(self, file: SqliteFile) -> None:
        """SQLite would go on writing to a file that has been removed, and all of it would be lost."""
        file.hold()
        identity = file.identity()
        if self._file_identity not in (None, identity) and not self._read_only:
            raise SwarmsweepError(f"{self} was removed or replaced while this command was using it.")
        self._file_identity = identity

    @contextmanager
    def _session(self) -> Iterator[Session]:
        driver = self._engine.dialect.loaded_dbapi
        if self.sqlite:
            self._check_file(self.sqlite)
        with self._explained(), self._unchanged(), self._connected() as connection:
            self._keeps_connection = connection.info.get("keep", True)
            if not self._keeps_connection:
                connection.detach()
            try:
                yield Session(connection)
            except driver.OperationalError, driver.InterfaceError:  # from the driver's own COPY
                connection.invalidate()
                raise

    @contextmanager
    def _connected(self) -> Iterator[sa.Connection]:
        """A server with no connection to spare is busy, not away: others hold theirs only briefly."""
        deadline = time.monotonic() + CROWDED_SECONDS
        with nullcontext() if self._keeps_connection else self._connection_slot():
            while True:
                try:
                    connection = self._engine.connect()
                    break
                except sa.exc.OperationalError as error:
                    if not any(sign in str(error) for sign in postgres.CROWDED) or time.monotonic() > deadline:
                        raise
                time.sleep(random.uniform(0.02, 0.3))
            with connection:
                yield connection

    def _explain(self, error: BaseException | None, disconnected: bool) -> SwarmsweepError:
        driver = self._engine.dialect.loaded_dbapi
        cause = str(error).strip().partition("\n")[0].rpartition("failed: ")[2]
        if any(sign in cause for sign in _DISK_FULL):
            return DiskFullError(
                f"Cannot write to {self}: {cause}. Its disk seems full. "
                "Nothing stored is lost: make room, and the study can go on."
            )
        if "disk I/O error" in cause:
            return DiskFullError(f"Cannot use {self}: {cause}. Is its disk full, over quota or failing?")
        code = str(getattr(error, "pgcode", ""))
        if "already exists" in cause:
            cause += ". swarmsweep needs that name: rename yours. Nothing was changed"
        if code == "22P05" or "server encoding" in cause:
            cause += f". {postgres.NEEDS_UTF8}, and transfer your studies to it"
        if self.postgres:
            passing = disconnected or isinstance(error, driver.OperationalError | driver.InterfaceError)
            # Waiting lifts no limit, and mends no password.
            passing &= not code.startswith("54") and not any(sign in cause for sign in postgres.REFUSED)
        else:
            passing = "locked" in cause
        return (UnavailableError if passing else SwarmsweepError)(f"Cannot use {self}: {cause}")
