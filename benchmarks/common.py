"""What the benchmarks share: commands as users run them, and a private cluster."""

import csv
import io
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from swarmsweep.api.catalogue import BUNDLED
from swarmsweep.services.stack import Stack

COMMAND = [sys.executable, "-P", "-m", "swarmsweep"]

QUICK = "--quick" in sys.argv  # tiny sizes, whose figures mean nothing: the tests run each benchmark so
ARGUMENTS = [argument for argument in sys.argv[1:] if not argument.startswith("--")]

# A process inherits its parent's peak memory, so commands are started from this small one.
_STOPWATCH = """
import os, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - began, usage.ru_maxrss, file=sys.stderr)
sys.exit(bool(status))
"""


class Timed(NamedTuple):
    seconds: float
    megabytes: float  # the peak of the largest process
    output: str


class Site:
    """A folder with settings, in which commands run."""

    def __init__(self, folder: Path, **settings: str) -> None:
        self.folder = folder
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("SWARMSWEEP_")}
        self.environment = inherited | {f"SWARMSWEEP_{name.upper()}": value for name, value in settings.items()}

    def start(self, *arguments: object, **options: Any) -> subprocess.Popen[str]:
        options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL} | options
        command = [*COMMAND, *map(str, arguments)]
        return subprocess.Popen(command, cwd=self.folder, env=self.environment, text=True, **options)

    def run(self, *arguments: object) -> Timed:
        command = [sys.executable, "-S", "-c", _STOPWATCH, *COMMAND, *map(str, arguments)]
        done = subprocess.run(command, cwd=self.folder, env=self.environment, text=True, capture_output=True)
        if done.returncode:
            raise RuntimeError(f"swarmsweep {arguments} failed: {done.stderr}")
        seconds, kilobytes = map(float, done.stderr.split()[-2:])
        return Timed(seconds, kilobytes / 1024, done.stdout)

    def sql(self, query: str) -> list[list[str]]:
        return list(csv.reader(io.StringIO(self.run("sql", query, "--format", "csv").output)))[1:]

    def write(self, name: str, text: str) -> str:
        (self.folder / name).write_text(text)
        return name

    @contextmanager
    def workers(self, count: int, slots: int) -> Iterator[list[subprocess.Popen[str]]]:
        processes = [self.start("worker", "--concurrency", slots) for _ in range(count)]
        try:
            while f"{count} live worker" not in self.run("status").output:
                time.sleep(0.2)
            yield processes
        finally:
            for process in processes:
                process.terminate()
            for process in processes:
                process.wait()


@contextmanager
def laptop() -> Iterator[Site]:
    with tempfile.TemporaryDirectory() as folder:
        yield Site(Path(folder))


@contextmanager
def cluster(host: str = "127.0.0.1", parent: str | None = None, **settings: str) -> Iterator[tuple[Site, Stack]]:
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        stack = Stack(Path(folder, "services"))
        stack.start(host=host)
        try:
            yield Site(Path(folder), db=stack.db_url, broker=stack.broker_url, **settings), stack
        finally:
            stack.stop()


def bundled(name: str) -> str:
    """The text of a bundled study."""
    text = BUNDLED[name].read_text()
    if QUICK:
        text = re.sub(r"(?s)datasets = \[.*?\]", 'datasets = ["iris", "sunspots"]', text, count=1)
        text = re.sub(r"(seeds|points) = \d+", r"\1 = 2", text).replace("50000", "500")
    return text


def print_row(*cells: object) -> None:
    """A row of a Markdown table."""
    texts = (f"{cell:,.{0 if abs(cell) >= 100 else 2}f}" if isinstance(cell, float) else cell for cell in cells)
    print("|", " | ".join(map(str, texts)), "|", flush=True)


def print_header(*cells: str) -> None:
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))
