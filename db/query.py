"""Users' own SQL, which can read and never write."""

import math
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.db.connection import Database, Session

FETCH_ROWS = 10_000

EXAMPLES = {
    "Progress": "SELECT * FROM progress ORDER BY study, state",
    "Mean errors": "SELECT study, dataset, config_id, n, e_t_mean, e_g_mean, e_g_sd\n"
    "FROM summary ORDER BY study, dataset, e_g_mean",
    "Worst overfitting": "SELECT study, dataset, config_id, seed, e_t, e_g, rho_f\n"
    "FROM results WHERE rho_f IS NOT NULL ORDER BY rho_f DESC LIMIT 20",
    "One run's traces": "SELECT iteration, e_t, e_g, diversity FROM traces\n"
    "WHERE run_id = (SELECT min(run_id) FROM results) ORDER BY iteration",
    "Failures": "SELECT study, run_id, failures, error FROM runs WHERE state = 'failed'",
}

_SQLITE_READS = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}
_SQLITE_READ_PRAGMAS = {"table_info", "table_xinfo", "table_list", "integrity_check"}
_HARMLESS = [
    *("random", "random_normal", "gen_random_uuid", "clock_timestamp", "timeofday", "system", "bernoulli"),
    *("pg_database_size", "pg_relation_size", "pg_total_relation_size", "pg_table_size", "pg_indexes_size"),
]
_TIME_LIMIT = "SELECT set_config('statement_timeout', %s, true)"
_READ_ONLY = "only one query can be run, and it can only read"


class Rows(NamedTuple):
    columns: list[str]
    rows: Iterator[tuple[Any, ...]]


@contextmanager
def query(database: Database, sql: str, seconds: float | None = None, guest: bool = False) -> Iterator[Rows]:
    """The rows of one statement, streamed while the context lasts. A `guest` cannot affect other connections."""
    if not sql.strip("; \t\r\n"):
        raise SwarmsweepError("The query is empty.")
    if "\0" in sql:
        raise SwarmsweepError("The query holds a NUL character.")
    with database.read() as session:
        if guest and session.postgres:
            _refuse_side_effects(session, sql)
        try:
            with (_postgres_cursor if session.postgres else _sqlite_cursor)(session, sql, seconds) as cursor:
                fetch = partial(_fetch, session, cursor, seconds and time.monotonic() + seconds)
                first = fetch()
                rows = chain.from_iterable(chain([first], iter(fetch, [])))
                yield Rows([column[0] for column in cursor.description or ()], rows)
        except session.driver.Error as error:
            raise SwarmsweepError(f"The query failed: {_cause(error)}") from None


def _refuse_side_effects(session: Session, sql: str) -> None:
    """A read-only transaction can still end connections and take locks, through functions that are marked volatile.

    So are those that run a text as SQL; an extension's may not be. A call must spell out the name, or escape it.
    """
    named = session.run(
        r"""SELECT min(proname) FROM pg_proc JOIN pg_language ON pg_language.oid = prolang
        WHERE (provolatile = 'v' OR (lanname = 'c' AND pronamespace <> CAST('pg_catalog' AS regnamespace)))
            AND CAST(proname AS text) NOT IN :harmless AND strpos(lower(:sql), lower(proname)) > 0
            AND :sql ~* (regexp_replace(proname, '\W', '.', 'g') || '(?![a-z0-9_])')""",
        harmless=_HARMLESS,
        sql=sql,
    ).scalar()
    if named or 'u&"' in sql.lower():
        raise SwarmsweepError(
            f"The query names {named or 'something by Unicode escapes'}, which could affect other connections. "
            "It can be run with `swarmsweep sql`."
        )


def _fetch(session: Session, cursor: Any, deadline: float | None) -> list[tuple[Any, ...]]:
    if deadline and session.postgres:  # there each fetch is a statement, with a time limit of its own
        session.driver.cursor().execute(_TIME_LIMIT, (str(max(1, round(1000 * (deadline - time.monotonic())))),))
    return list(cursor.fetchmany(FETCH_ROWS))


def plain(value: Any) -> Any:
    """The same number or text from either database."""
    if isinstance(value, Decimal):
        return int(value) if value.as_tuple().exponent == 0 else float(value)
    return value.hex() if isinstance(value, bytes | memoryview) else value


def _cause(error: Any) -> str:
    if str(error) == "interrupted" or getattr(error, "pgcode", None) == "57014":
        return "it was interrupted, or took longer than the time limit"
    if isinstance(error, sqlite3.Error):
        refused = any(sign in str(error) for sign in ("authoriz", "one statement", "readonly", "cannot modify"))
        return _READ_ONLY if refused else str(error)
    if error.pgcode in ("42P11", "25006") or "trigger" in (error.diag.message_hint or ""):  # no single query; writes
        return _READ_ONLY
    return " ".join(filter(None, [error.diag.message_primary or str(error), error.diag.message_hint]))


@contextmanager
def _postgres_cursor(session: Session, sql: str, seconds: float | None) -> Iterator[Any]:
    """A PL/pgSQL cursor takes exactly one statement, so no COMMIT can end the read-only transaction."""
    cursor = session.driver.cursor()
    cursor.execute("SET TRANSACTION READ ONLY")
    cursor.execute(_TIME_LIMIT, (str(round(1000 * (seconds or 0))),))
    cursor.execute("SELECT set_config('swarmsweep.query', %s, true)", (sql,))
    cursor.execute(
        """DO $$ DECLARE answer refcursor = 'answer';
        BEGIN OPEN answer NO SCROLL FOR EXECUTE current_setting('swarmsweep.query'); END $$"""
    )
    yield session.driver.cursor("answer")


@contextmanager
def _sqlite_cursor(session: Session, sql: str, seconds: float | None) -> Iterator[Any]:
    def authorise(action: int, name: str | None, *_: Any) -> int:
        reads = action in _SQLITE_READS or (action == sqlite3.SQLITE_PRAGMA and name in _SQLITE_READ_PRAGMAS)
        # SQLite asks for this when it first sets up a table-valued function, and writes nothing.
        declares = action == sqlite3.SQLITE_UPDATE and name == "sqlite_master"
        return sqlite3.SQLITE_OK if reads or declares else sqlite3.SQLITE_DENY

    connection: sqlite3.Connection = session.driver
    connection.set_authorizer(authorise)
    deadline = time.monotonic() + (seconds or math.inf)
    connection.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)  # it also lets Ctrl-C through
    connection.setconfig(sqlite3.SQLITE_DBCONFIG_DQS_DML, False)  # or a misspelt "column" is taken for a text
    try:
        yield connection.execute(sql)
    finally:
        connection.setconfig(sqlite3.SQLITE_DBCONFIG_DQS_DML, True)
        connection.set_authorizer(None)
        connection.set_progress_handler(None, 0)
