"""Connections and transactions, the same on PostgreSQL and SQLite."""

import functools
import random
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from swarmsweep.db import sqlite_functions
from swarmsweep.db.address import Address
from swarmsweep.study.errors import SwarmsweepError, UnavailableError

APPLICATION = "swarmsweep"
SQLITE_BUSY_SECONDS = 30
STALLED_WRITE_SECONDS = 15  # the server ends a frozen client's transaction, and with it its locks
CROWDED_SECONDS = 10
STRUCTURE_LOCK = 0x5357_4545_5000

# A cut cable must show as an error within seconds. The URL may override these.
_POSTGRES_OPTIONS = {
    "application_name": APPLICATION,
    "connect_timeout": "5",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "keepalives_count": "3",
    "tcp_user_timeout": "15000",
}
_CROWDED = ("too many clients", "connection slots are reserved")
_DISK_FULL = ("No space left on device", "disk is full", "Disk quota exceeded", "disk I/O error")


class DiskFullError(UnavailableError):
    pass


class Session:
    """One transaction. In its SQL, `{now}` is the database's clock in seconds since 1970."""

    def __init__(self, connection: sa.Connection) -> None:
        self.connection = connection
        self.postgres = connection.dialect.name == "postgresql"

    def run(self, sql: str, /, **values: Any) -> sa.CursorResult[*tuple[Any, ...]]:
        """A list stands for `IN :name`. Row locks are dropped on SQLite, where a writer holds the file."""
        lists = tuple(name for name, value in values.items() if isinstance(value, list))
        return self.connection.execute(_statement(sql, self.postgres, lists), values)

    def stream(self, sql: str, **values: Any) -> sa.CursorResult[*tuple[Any, ...]]:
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
    if postgres:
        sql = sql.replace("{now}", "date_part('epoch', statement_timestamp())")
    else:
        sql = sql.replace("{now}", "((julianday('now') - 2440587.5) * 86400)")
        sql = sql.replace("FOR UPDATE SKIP LOCKED", "").replace("FOR UPDATE", "")
    return sa.text(sql).bindparams(*(sa.bindparam(name, expanding=True, type_=sa.Text) for name in lists))


class Database:
    """Safe to share between threads. `schema.open_database` makes one whose schema is ready."""

    def __init__(
        self,
        location: str | Path,
        read_only: bool = False,
        turn: Callable[[], AbstractContextManager[None]] = nullcontext,
    ) -> None:
        """`turn` is held around each transaction that needs a new connection."""
        self._turn, self._keeps_connection = turn, False
        self.address = Address.parse(str(location))
        self.postgres = self.address.url.get_backend_name() == "postgresql"
        if self.postgres:
            url = self.address.url
            self._engine = sa.create_engine(url.set(query={**_POSTGRES_OPTIONS, **url.query}), pool_size=2)
            sa.event.listen(self._engine, "connect", _prepare_postgres)
        else:
            options = {"timeout": SQLITE_BUSY_SECONDS, "isolation_level": None}
            self._engine = sa.create_engine(self.address.url, connect_args=options)
            sa.event.listen(self._engine, "connect", _prepare_sqlite)
        if read_only:
            sa.event.listen(self._engine, "connect", _forbid_writes)

    def __str__(self) -> str:
        return self.address.label

    def close(self) -> None:
        self._engine.dispose()

    def reader(self) -> Any:
        """A DB-API connection for the caller to keep. Its transactions are read-only."""
        pooled = self._engine.raw_connection()
        connection: Any = pooled.driver_connection
        pooled.detach()
        _forbid_writes(connection)
        if self.postgres:
            connection.autocommit = True
        return connection

    @contextmanager
    def read(self) -> Iterator[Session]:
        """A transaction that is rolled back at its end."""
        with self._session() as session:
            if not self.postgres:
                session.run("BEGIN")
            yield session

    @contextmanager
    def snapshot(self) -> Iterator[Session]:
        """Like `read`, but every query sees the database as the first one did."""
        with self.read() as session:
            if self.postgres:
                session.run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            yield session

    @contextmanager
    def write(self, stall_seconds: int = STALLED_WRITE_SECONDS) -> Iterator[Session]:
        with self._session() as session:
            if self.postgres:
                session.run(f"SET LOCAL idle_in_transaction_session_timeout = '{stall_seconds}s'")
            else:
                session.run("BEGIN IMMEDIATE")
            yield session
            session.connection.commit()

    @contextmanager
    def _session(self) -> Iterator[Session]:
        driver = self._engine.dialect.loaded_dbapi
        try:
            with self._connected() as connection:
                self._keeps_connection = connection.info.get("keep", True)
                if not self._keeps_connection:
                    connection.detach()
                try:
                    yield Session(connection)
                except (driver.OperationalError, driver.InterfaceError):  # from the driver's own COPY
                    connection.invalidate()
                    raise
        except sa.exc.DBAPIError as error:
            raise self._explain(error.orig, error.connection_invalidated) from error
        except driver.Error as error:
            raise self._explain(error, False) from error

    @contextmanager
    def _connected(self) -> Iterator[sa.Connection]:
        """A server with no connection to spare is busy, not away: others hold theirs only briefly."""
        deadline = time.monotonic() + CROWDED_SECONDS
        with nullcontext() if self._keeps_connection else self._turn():
            while True:
                try:
                    connection = self._engine.connect()
                    break
                except sa.exc.OperationalError as error:
                    if not any(sign in str(error) for sign in _CROWDED) or time.monotonic() > deadline:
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
        if self.postgres:
            passing = disconnected or isinstance(error, driver.OperationalError | driver.InterfaceError)
            passing &= not str(getattr(error, "pgcode", "")).startswith("54")  # a limit, which waiting will not lift
        else:
            passing = "locked" in cause
        return (UnavailableError if passing else SwarmsweepError)(f"Cannot use {self}: {cause}")


def _prepare_postgres(connection: Any, record: Any) -> None:
    """Past a quarter of the server's connections, clients hold theirs for one transaction only."""
    with connection, connection.cursor() as cursor:
        cursor.execute(
            "SET jit = off; SET join_collapse_limit = 10; "  # two views and `traces`; more is slow to plan
            "SELECT 4 * sum(numbackends) <= current_setting('max_connections')::int "
            "FROM pg_stat_database"
        )
        record.info["keep"] = cursor.fetchone()[0]


def _forbid_writes(connection: Any, _record: Any = None) -> None:
    if isinstance(connection, sqlite3.Connection):
        connection.execute("PRAGMA query_only = ON")
    else:
        with connection, connection.cursor() as cursor:
            cursor.execute("SET default_transaction_read_only = on")


def _prepare_sqlite(connection: sqlite3.Connection, _record: Any) -> None:
    sqlite_functions.register(connection)
    connection.execute("PRAGMA foreign_keys = ON")
    deadline = time.monotonic() + SQLITE_BUSY_SECONDS
    while True:  # the busy timeout does not cover a new file's switch to WAL
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
