"""Starting and stopping one server process, which outlives its starter."""

import signal
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.services.account import server_environment
from swarmsweep.services.config import ServiceConfig, open_private
from swarmsweep.services.network import port_problem
from swarmsweep.services.pid_file import PidFile, is_alive

TIMEOUT_SECONDS = 300  # a checkpoint or a crash recovery can take minutes on a slow disk
POLL_SECONDS = 0.02
LOG_LINES_SHOWN = 6


class Server(ABC):
    name: str
    folder_name: str
    port_option: str
    stop_signal: signal.Signals

    def __init__(self, settings_file: Path) -> None:
        self._settings_file = settings_file
        self.folder = settings_file.with_name(self.folder_name)
        self.log_file = self.folder.with_suffix(".log")
        self.pid_file = PidFile(self.folder.with_suffix(".pid"))
        self._child: subprocess.Popen[bytes] | None = None

    @property
    def config(self) -> ServiceConfig:
        return ServiceConfig.load(self._settings_file)

    @property
    def pid(self) -> int | None:
        """None while the server is not running."""
        process = self.pid_file.process()
        return process.pid if process else None

    @property
    @abstractmethod
    def port(self) -> int: ...

    @abstractmethod
    def _launch(self) -> None:
        """Call `_spawn` with the server's command."""

    @abstractmethod
    def _answers(self) -> bool: ...

    def start(self) -> bool:
        """Return once the server answers, and say whether it had to be started."""
        if self._comes_up():
            return False
        self._clear_remains()
        host = self.config.host
        if problem := port_problem(host, self.port):
            raise SwarmsweepError(
                f"{self.name} cannot listen on {host}:{self.port}: {problem}. "
                f"Choose another port with {self.port_option}."
            )
        log_start = self.log_file.stat().st_size if self.log_file.exists() else 0
        self._launch()
        if not self._comes_up():
            self._clear_remains()
            lines = self.log_file.read_bytes()[log_start:].decode(errors="replace").splitlines()
            raise SwarmsweepError("\n".join([f"{self.name} did not start:", *lines[-LOG_LINES_SHOWN:]]))
        return True

    def stop(self) -> bool:
        """Return once the server has gone, and say whether it was running."""
        if process := self.pid_file.process():
            self._end(process, self.stop_signal)
        self._clear_remains()
        return process is not None

    def _spawn(self, command: list[str], stdin: str = "", **environment: str) -> None:
        with open(self.log_file, "ab", opener=open_private) as log:
            self._child = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                cwd="/",
                env=server_environment() | environment,
                start_new_session=True,  # out of reach of the terminal's Ctrl-C and hang-up
            )
        self.pid_file.write(self._child.pid)
        assert self._child.stdin
        with suppress(BrokenPipeError), self._child.stdin as pipe:  # the log says why it has gone already
            pipe.write(stdin.encode())

    def _comes_up(self) -> bool:
        self._wait_until(lambda: self.pid is None or self._answers(), "answered")
        return self.pid is not None

    def _end(self, process: psutil.Process, how: signal.Signals) -> None:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(how)
        self._wait_until(lambda: not is_alive(process), "stopped")

    def _clear_remains(self) -> None:
        """Tidy up after a server that is no longer running."""
        if self._child:
            self._child.poll()
        self.pid_file.path.unlink(missing_ok=True)

    def _wait_until(self, condition: Callable[[], bool], outcome: str) -> None:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not condition():
            if time.monotonic() > deadline:
                raise SwarmsweepError(
                    f"{self.name} has not {outcome} in {TIMEOUT_SECONDS} seconds. See {self.log_file}."
                )
            time.sleep(POLL_SECONDS)
