"""What a services folder remembers from one start to the next."""

import json
import os
import secrets
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Self

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.services.network import EVERY_INTERFACE, LOOPBACK, free_port, listening_address

HIGHEST_PORT = 65535


def open_private(path: str, flags: int) -> int:
    """An opener for `open`, whose files are owner-only from their first moment."""
    return os.open(path, flags, 0o600)


def write_private(path: Path, text: str) -> None:
    """Replace the file in one step with an owner-only one."""
    draft = path.with_name(f"{path.name}.new")
    draft.unlink(missing_ok=True)
    with open(draft, "x", opener=open_private) as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def _new_password() -> str:
    return secrets.token_hex(24)  # hexadecimal needs no quoting in a URL, a shell or redis.conf


@dataclass(frozen=True)
class ServiceConfig:
    host: str = LOOPBACK
    db_port: int = 0
    broker_port: int = 0
    installed: bool = False  # whether a first start has finished, so that there may be data to keep
    admin_password: str = field(default_factory=_new_password, repr=False)
    db_password: str = field(default_factory=_new_password, repr=False)
    reader_password: str = field(default_factory=_new_password, repr=False)
    broker_password: str = field(default_factory=_new_password, repr=False)

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            stored = json.loads(path.read_text())
            # No defaults here: a missing `installed` would have the data erased as a failed first start's.
            return cls(**{each.name: stored[each.name] for each in fields(cls)})
        except FileNotFoundError:
            raise SwarmsweepError(f"No services have been started in {path.parent}.") from None
        except ValueError, KeyError, TypeError:
            raise SwarmsweepError(f"{path} is damaged, or was not written by swarmsweep.") from None

    def save(self, path: Path) -> None:
        write_private(path, json.dumps(asdict(self), indent=2))

    @property
    def local_host(self) -> str:
        """Where this machine reaches the servers."""
        return LOOPBACK if self.host == EVERY_INTERFACE else self.host

    def listening_on(self, host: str | None, db_port: int | None, broker_port: int | None) -> Self:
        """With the given changes, and with a free port for a server that has none yet."""
        for port in (db_port, broker_port):
            if port is not None and not 1 <= port <= HIGHEST_PORT:
                raise SwarmsweepError(f"A port is a number from 1 to {HIGHEST_PORT}, not {port}.")
        host = self.host if host is None else host
        if listening_address(host) == EVERY_INTERFACE:
            host = EVERY_INTERFACE
        db_port = db_port or self.db_port or free_port(host, avoid=[broker_port])
        broker_port = broker_port or self.broker_port or free_port(host, avoid=[db_port])
        if db_port == broker_port:
            raise SwarmsweepError(f"PostgreSQL and Redis cannot share port {db_port}.")
        return replace(self, host=host, db_port=db_port, broker_port=broker_port)
