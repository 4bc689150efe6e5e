"""Where a database is, and how to name it without its password."""

import re
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa

from swarmsweep.core.errors import PASSWORD_OPTION, SwarmsweepError

# Never shown back: a mistyped URL may hold a password anywhere.
_MALFORMED = (
    "The database setting is neither a file path nor a URL of the form "
    "postgresql://user:password@host:port/name?option=value&option=value. In a password, write @ as %40 and & as %26."
)


def _is_well_formed(url: sa.URL) -> bool:
    """A slip of one character puts the password into a part that messages show, ours or the server's."""
    from psycopg2 import ProgrammingError
    from psycopg2.extensions import make_dsn

    shown: list[object] = [url.username, url.host, url.database]
    shown += [value for key, value in url.query.items() if key not in ("password", "sslpassword")]
    try:
        make_dsn(**dict.fromkeys(url.query, ""))
    except ProgrammingError:  # an unknown option
        return False
    misplaced = any(PASSWORD_OPTION.search(str(part)) for part in shown)
    return not misplaced and "@" not in f"{url.host}{url.database}"


class Address(NamedTuple):
    url: sa.URL
    label: str
    file: Path | None = None

    @classmethod
    def parse(cls, location: str) -> Address:
        location = location.strip()
        if not re.match(r"[\w+]{2,}:|.*:.*@", location) and not PASSWORD_OPTION.search(location):
            return cls._of_file(location)
        try:
            url = sa.make_url(re.sub(r"^\w+", lambda scheme: scheme[0].lower(), location))
        except sa.exc.ArgumentError, ValueError:
            raise SwarmsweepError(_MALFORMED) from None
        backend = url.get_backend_name()
        if backend == "sqlite":
            return cls._of_file(url.database or "")
        if backend not in ("postgresql", "postgres") or not _is_well_formed(url):
            raise SwarmsweepError(_MALFORMED)
        port = f":{url.port}" if url.port else ""
        label = f"PostgreSQL at {url.host or 'localhost'}{port}/{url.database or ''}"
        return cls(url.set(drivername="postgresql+psycopg2"), label)

    @classmethod
    def _of_file(cls, location: str) -> Address:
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
