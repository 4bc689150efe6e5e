"""A PostgreSQL and a Redis that live in one folder, and are started and stopped together."""

import fcntl
import os
import shlex
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.services.account import make_server_folder
from swarmsweep.services.config import ServiceConfig, write_private
from swarmsweep.services.network import reachable_name
from swarmsweep.services.postgres_server import SUPERUSER, PostgresServer
from swarmsweep.services.programs import redis_program
from swarmsweep.services.redis_server import RedisServer
from swarmsweep.services.server import Server


class Stack:
    """All state is in the folder, so any process may stop or restart what another has started."""

    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(folder).resolve()
        self.env_file = self.folder / "services.env"
        self._settings_file = self.folder / "services.json"
        self.postgres = PostgresServer(self._settings_file)
        self.redis = RedisServer(self._settings_file)
        self.servers: tuple[Server, ...] = (self.postgres, self.redis)

    @property
    def config(self) -> ServiceConfig:
        return ServiceConfig.load(self._settings_file)

    @property
    def public_host(self) -> str:
        return reachable_name(self.config.host)

    @property
    def db_url(self) -> str:
        return self._postgres_url("swarmsweep", self.config.db_password, "swarmsweep")

    @property
    def reader_url(self) -> str:
        return self._postgres_url("swarmsweep_reader", self.config.reader_password, "swarmsweep")

    @property
    def admin_url(self) -> str:
        return self._postgres_url(SUPERUSER, self.config.admin_password, "postgres")

    @property
    def broker_url(self) -> str:
        return f"redis://:{self.config.broker_password}@{self.public_host}:{self.redis.port}/0"

    def start(
        self, host: str | None = None, db_port: int | None = None, broker_port: int | None = None
    ) -> list[Server]:
        """Start the servers that are not running, and return them. None keeps an earlier start's choice."""
        with self._explaining_file_errors(), ExitStack() as lock, ExitStack() as undo:
            self._make_folder(undo)
            lock.enter_context(self._locked())
            config = self._settle(undo, host, db_port, broker_port)
            if not config.installed:
                redis_program()  # its absence should not cost an initdb first
                make_server_folder(self.redis.folder)
                self.postgres.create_cluster()
            for server in self.servers:
                if server.pid is None:
                    undo.callback(server.stop)
            started = [server for server in self.servers if server.start()]
            if not config.installed:
                self.postgres.create_roles()
                replace(config, installed=True).save(self._settings_file)
            self._write_env_file()
            undo.pop_all()
        return started

    def stop(self) -> list[Server]:
        """Stop the servers that are running, and return them. Data, ports and passwords stay."""
        with self._explaining_file_errors():
            ServiceConfig.load(self._settings_file)  # refuses a folder that holds no services
            with self._locked():
                return [server for server in self.servers if server.stop()]

    def _make_folder(self, undo: ExitStack) -> None:
        for folder in (*reversed(self.folder.parents), self.folder):
            if not folder.is_dir():
                # Root's servers run as another account, which has to pass through.
                folder.mkdir(mode=0o711 if folder == self.folder else 0o777, exist_ok=True)
                undo.callback(_remove_if_empty, folder)

    def _settle(self, undo: ExitStack, host: str | None, db_port: int | None, broker_port: int | None) -> ServiceConfig:
        """Store the settings for this start."""
        if self._settings_file.exists() and not self.config.installed:
            self._erase()  # a first start was killed part way
        if self._settings_file.exists():
            before = self.config
            config = before.listening_on(host, db_port, broker_port)
            if config != before and any(server.pid for server in self.servers):
                raise SwarmsweepError("Stop the services before you change their host or ports.")
            undo.callback(before.save, self._settings_file)
        else:
            if in_the_way := next((path for path in self._own_paths() if path.exists()), None):
                raise SwarmsweepError(f"{in_the_way} is in the way. Choose another folder with --dir.")
            config = ServiceConfig().listening_on(host, db_port, broker_port)
            undo.callback(self._erase)
        config.save(self._settings_file)
        return config

    def _own_paths(self) -> list[Path]:
        of_servers = [path for server in self.servers for path in (server.folder, server.log_file)]
        return [*of_servers, self.env_file, self._settings_file]

    def _erase(self) -> None:
        for server in self.servers:
            server.stop()
        for path in self._own_paths():
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)

    def _write_env_file(self) -> None:
        urls = {"DB": self.db_url, "BROKER": self.broker_url, "READER_DB": self.reader_url}
        lines = [f"export SWARMSWEEP_{name}={shlex.quote(url)}\n" for name, url in urls.items()]
        write_private(self.env_file, "".join(lines))

    def _postgres_url(self, role: str, password: str, database: str) -> str:
        return f"postgresql://{role}:{password}@{self.public_host}:{self.postgres.port}/{database}"

    @contextmanager
    def _locked(self) -> Iterator[None]:
        descriptor = os.open(self.folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)

    @contextmanager
    def _explaining_file_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise SwarmsweepError(f"Cannot use {error.filename or self.folder}: {error.strerror}.") from None


def _remove_if_empty(folder: Path) -> None:
    if not any(folder.iterdir()):
        folder.rmdir()
