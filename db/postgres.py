"""What is particular to a PostgreSQL connection. Nothing is set for a whole session, which a pooler would pass on."""

from typing import Any

import sqlalchemy as sa

from swarmsweep.core.errors import SwarmsweepError

APPLICATION = "swarmsweep"
MIN_VERSION = 14
PLANNER_SETTINGS = ("jit = off", "join_collapse_limit = 10")  # two views and `traces`; more is slow to plan

# A cut cable must show as an error within seconds. The URL may override these.
_OPTIONS = {
    "application_name": APPLICATION,
    "connect_timeout": "5",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "keepalives_count": "3",
    "tcp_user_timeout": "15000",
}
CROWDED = ("too many clients", "connection slots are reserved", "no more connections allowed")
REFUSED = (  # waiting does not mend these
    *("authentication failed", "no password supplied", "does not exist", "no such database", "no such user"),
    *("pg_hba.conf", "permission denied", "certificate", "does not support SSL"),
)
NEEDS_UTF8 = "Make a new one with `createdb --encoding=UTF8 --template=template0`"


def engine(url: sa.URL) -> sa.Engine:
    url = url.set(query={**_OPTIONS, **url.query, "client_encoding": "utf8"})
    made = sa.create_engine(url, pool_size=2, pool_pre_ping=True)  # a restart that is over is no error
    sa.event.listen(made, "connect", _prepare)
    return made


def _prepare(connection: Any, record: Any) -> None:
    """Past a quarter of the server's connections, clients hold theirs for one transaction only."""
    if (version := connection.server_version // 10_000) < MIN_VERSION:
        connection.close()
        raise SwarmsweepError(
            f"The server is PostgreSQL {version}, and swarmsweep needs {MIN_VERSION} or newer. "
            "`swarmsweep services start` can run one of your own."
        )
    with connection, connection.cursor() as cursor:
        cursor.execute("SELECT 4 * sum(numbackends) <= current_setting('max_connections')::int FROM pg_stat_database")
        record.info["keep"] = cursor.fetchone()[0]


def transaction_settings(*more: str) -> str:
    return "; ".join(f"SET LOCAL {setting}" for setting in (*PLANNER_SETTINGS, *more))


def make_reader(connection: Any) -> None:
    """For the caller to keep. A pooler gives out a process id of its own, and gets read-only transactions instead."""
    with connection, connection.cursor() as cursor:
        cursor.execute("SELECT pg_backend_pid()")
        if direct := cursor.fetchone()[0] == connection.info.backend_pid:
            cursor.execute("; ".join(f"SET {setting}" for setting in PLANNER_SETTINGS))
    connection.set_session(autocommit=direct, readonly=True)
