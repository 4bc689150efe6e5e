"""Ending the transaction of a client that froze in the middle of a COPY, which the server's own timeout misses."""

from typing import Any

from swarmsweep.db.connection import STALLED_WRITE_SECONDS, Session
from swarmsweep.db.postgres import APPLICATION

FROZEN_SECONDS = 1.5 * STALLED_WRITE_SECONDS

_first_seen: dict[tuple[Any, ...], float] = {}  # each COPY at each count of bytes


def end_frozen_copies(session: Session) -> None:
    """A slow link is no frozen client: only a COPY that gains no bytes is ended."""
    copies = session.run(
        """SELECT pid, query_start, bytes_processed, {now} FROM pg_stat_activity JOIN pg_stat_progress_copy USING (pid)
        WHERE pg_stat_activity.datname = current_database() AND usename = current_user AND application_name = :name
            AND command = 'COPY FROM' AND wait_event = 'ClientRead'""",
        name=APPLICATION,
    ).all()
    seen = {tuple(copy): _first_seen.get(tuple(copy), now) for *copy, now in copies}
    _first_seen.clear()
    _first_seen.update(seen)
    for *copy, now in copies:
        if now - seen[tuple(copy)] > FROZEN_SECONDS:
            session.run("SELECT pg_terminate_backend(:pid)", pid=copy[0])
