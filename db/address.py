"""Where a database is, and how to name it without its password."""

import re
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa

from swarmsweep.study.errors import SwarmsweepError

# Never shown back: a mistyped URL may hold a password anywhere.
_MALFORMED = (
    "The database setting is neither a file path nor a URL of the form "
    "postgresql://user:password@host:port/name. In a password, write @ as %40."
)


class Address(NamedTuple):
    url: sa.URL
    label: str
    file: Path | None = None

    @classmethod
    def parse(cls, location: str) -> "Address":
        location = location.strip()
        if not re.match(r"[\w+]{2,}:|.*password=|.*:.*@", location):
            return cls._of_file(location)
        try:
            url = sa.make_url(re.sub(r"^\w+", lambda scheme: scheme[0].lower(), location))
        except (sa.exc.ArgumentError, ValueError):
            raise SwarmsweepError(_MALFORMED) from None
        backend = url.get_backend_name()
        if backend == "sqlite":
            return cls._of_file(url.database or "")
        if backend not in ("postgresql", "postgres") or "@" in f"{url.host}{url.database}":
            raise SwarmsweepError(_MALFORMED)
        port = f":{url.port}" if url.port else ""
        label = f"PostgreSQL at {url.host or 'localhost'}{port}/{url.database or ''}"
        return cls(url.set(drivername="postgresql+psycopg2"), label)

    @classmethod
    def _of_file(cls, location: str) -> "Address":
        file = Path(location).expanduser().absolute()
        if file.is_dir() or location == ":memory:":
            raise SwarmsweepError(f"The database must be a file, and {location!r} is not one.")
        if not file.parent.is_dir():
            raise SwarmsweepError(f"The database's folder, {file.parent}, does not exist.")
        return cls(sa.URL.create("sqlite", database=str(file)), str(file), file)

    @property
    def secret(self) -> str:
        """The whole address, password included, for handing to a child process."""
        return str(self.file) if self.file else self.url.render_as_string(hide_password=False)
