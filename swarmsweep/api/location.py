"""Which database a Python function uses."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from swarmsweep.api import DEFAULT_DB
from swarmsweep.db.connection import Database
from swarmsweep.db.schema import open_database

Location = str | Path | None


def location(db: Location) -> str:
    return str(db or os.environ.get("SWARMSWEEP_DB") or DEFAULT_DB)


@contextmanager
def opened(db: Location) -> Iterator[Database]:
    with closing(open_database(location(db))) as database:
        yield database
