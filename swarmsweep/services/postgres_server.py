"""The private PostgreSQL."""

import hashlib
import os
import signal
import subprocess
from importlib.resources import files
from pathlib import Path

import psutil
import psycopg2

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.services.account import as_owner_of, make_server_folder, server_environment
from swarmsweep.services.config import write_private
from swarmsweep.services.network import listening_address
from swarmsweep.services.programs import postgres_programs
from swarmsweep.services.server import Server

ROLES_SCRIPT = files("swarmsweep.db") / "roles.sql"
SUPERUSER = "postgres"


class PostgresServer(Server):
    name = "PostgreSQL"
    folder_name = "postgres"
    port_option = "--db-port"
    stop_signal = signal.SIGINT  # "fast" shutdown: after SIGTERM it would wait for every client to leave

    @property
    def port(self) -> int:
        return self.config.db_port

    @property
    def data(self) -> Path:
        return self.folder / "data"

    @property
    def _label(self) -> str:
        """Shown in the title of each of this server's processes, and of no other's."""
        place = (str(self.data), self.folder.parent.stat().st_ino)  # a container may use the same path
        return f"swarmsweep-{hashlib.sha256(repr(place).encode()).hexdigest()[:12]}"

    def create_cluster(self) -> None:
        make_server_folder(self.folder)
        owner = self.folder.stat()
        password_file = self.folder / "password"
        write_private(password_file, self.config.admin_password)
        os.chown(password_file, owner.st_uid, owner.st_gid)
        initdb = as_owner_of(self.folder, postgres_programs() / "initdb")
        access = [f"--username={SUPERUSER}", f"--pwfile={password_file}", "--auth=scram-sha-256"]
        _run("initdb", [*initdb, f"--pgdata={self.data}", *access, "--encoding=UTF8", "--locale=C"])
        password_file.unlink()
        # The address that the server listens on decides who can try a password.
        with (self.data / "pg_hba.conf").open("a") as rules:
            rules.write("host all all all scram-sha-256\n")

    def create_roles(self) -> None:
        config = self.config
        psql = [str(self._programs() / "psql"), "--no-psqlrc", "--no-password", "--set=ON_ERROR_STOP=1"]
        _run(
            "Creating the roles",
            [*psql, f"--file={ROLES_SCRIPT}"],
            PGHOST=config.local_host,
            PGPORT=str(self.port),
            PGUSER=SUPERUSER,
            PGPASSWORD=config.admin_password,
            SWARMSWEEP_DB_PASSWORD=config.db_password,
            SWARMSWEEP_READER_PASSWORD=config.reader_password,
        )

    def _programs(self) -> Path:
        return postgres_programs(int((self.data / "PG_VERSION").read_text()))

    def _launch(self) -> None:
        command = [*as_owner_of(self.folder, self._programs() / "postgres"), "-D", str(self.data)]
        command += ["-h", listening_address(self.config.host), "-p", str(self.port)]
        command += ["-c", f"cluster_name={self._label}"]
        command += ["-c", "unix_socket_directories="]  # a deep folder's path is too long for a socket
        # After a crash the lock file's pid may be a zombie's or a stranger's. pg_ctl's variable makes
        # PostgreSQL disregard that pid. Deleting the file would also end its check for surviving backends.
        lock_file = self.data / "postmaster.pid"
        stale_pid = lock_file.read_text().partition("\n")[0] if lock_file.exists() else ""
        self._spawn(command, PG_GRANDPARENT_PID=stale_pid)

    def _answers(self) -> bool:
        config = self.config
        try:
            psycopg2.connect(
                host=config.local_host,
                port=self.port,
                dbname="postgres",
                user=SUPERUSER,
                password=config.admin_password,
                connect_timeout=2,
            ).close()
        except psycopg2.OperationalError as error:
            return "authentication failed" in str(error)  # a changed password is an answer too
        return True

    def _clear_remains(self) -> None:
        # A backend that is busy outlives a killed server, and bars a new one from the data.
        for process in psutil.process_iter():
            try:
                is_ours = process.name() == "postgres" and self._label in " ".join(process.cmdline())
            except psutil.Error:
                continue
            if is_ours:
                self._end(process, signal.SIGQUIT)
        super()._clear_remains()


def _run(step: str, command: list[str], **environment: str) -> None:
    done = subprocess.run(command, capture_output=True, text=True, cwd="/", env=server_environment() | environment)
    if done.returncode != 0:
        raise SwarmsweepError(f"{step} failed:\n{done.stderr.strip()}")
