"""A user at a shell, with a folder and settings of their own."""

import contextlib
import functools
import io
import logging
import os
import signal
import subprocess
import sys
import time
import zipfile
from contextlib import closing
from pathlib import Path
from unittest import mock

import psutil
import psycopg2
from threadpoolctl import threadpool_limits

from swarmsweep.cli.main import execute
from swarmsweep.db import reading, results
from swarmsweep.db.query import query
from swarmsweep.db.schema import open_database
from swarmsweep.study.file import from_mapping, read
from swarmsweep.trainer.optimiser import Run
from swarmsweep.trainer.training import train

COMMAND = str(Path(sys.executable).with_name("swarmsweep"))
ROOT = Path(__file__).parents[1]
ARCHIVES = sorted((ROOT / "tests/released").glob("*.zip"))
threadpool_limits(1)


def study(name="s", datasets='["iris"]', seeds=2, iterations=20, more=""):
    return f'name = "{name}"\ndatasets = {datasets}\nseeds = {seeds}\n[params]\niterations = {iterations}\n{more}'


def settings_for(dataset, **params):
    return next(from_mapping({"datasets": [dataset], "params": params}, "", "s").cells()).settings


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


def family(process):
    return [parent := psutil.Process(process.pid), *parent.children()]


def signal_all(processes, number):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.send_signal(number)


def call_in_process(arguments, answer):
    out, err, log = io.StringIO(), io.StringIO(), logging.getLogger("swarmsweep")
    with contextlib.ExitStack() as stack:
        stack.enter_context(mock.patch.multiple(sys, stdin=io.StringIO(answer), stdout=out, stderr=err))
        stack.enter_context(mock.patch.object(log, "handlers", [logging.StreamHandler(err)]))
        # A second child would double the cost of a tiny study. Tests with real processes use every core.
        stack.enter_context(mock.patch("swarmsweep.worker.follow.usable_cores", lambda: 1))
        stack.callback(log.setLevel, log.level)
        log.setLevel(logging.INFO)
        for number in (signal.SIGINT, signal.SIGTERM):
            stack.callback(signal.signal, number, signal.getsignal(number))
        try:
            execute(arguments)
        except SystemExit as end:
            status = end.code or 0
    if isinstance(status, str):
        print(status, file=err)
    return subprocess.CompletedProcess(
        arguments, 1 if isinstance(status, str) else status, out.getvalue(), err.getvalue()
    )


class User:
    real_processes = False
    plants_in_children = False  # and nowhere else, so that commands which start none need no process

    def __init__(self, folder, **settings):
        self.folder = folder
        self.db = settings.get("db", str(folder / "swarmsweep.db"))
        self.environment = dict(os.environ)
        self.set(**settings)
        self.started = []

    def set(self, **settings):
        self.environment |= {f"SWARMSWEEP_{name.upper()}": str(value) for name, value in settings.items()}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.started:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        if "database" in vars(self):
            self.database.close()

    def write(self, text, name="study.toml"):
        (self.folder / name).write_text(text)
        return name

    def patch_python(self, code, in_children=False):
        """Have each Python process that starts from now on run this code first: how tests plant faults."""
        (self.folder / "site").mkdir(exist_ok=True)
        self.write(code, "site/sitecustomize.py")
        self.plants_in_children = in_children
        self.environment["PYTHONPATH"] = str(self.folder / "site")

    def call(self, *arguments, answer=""):
        """In this process, unless the test plants code, or is about processes or what they are started with."""
        arguments = list(map(str, arguments))
        changed = {name for name, value in self.environment.items() if os.environ.get(name) != value}
        alone = self.real_processes or changed & {"PYTHONPATH", "LC_ALL"} or "worker" in arguments
        if alone and not (self.plants_in_children and arguments[0] in ("submit", "status", "pause", "sql")):
            options = {"cwd": self.folder, "env": self.environment, "capture_output": True, "text": True}
            return subprocess.run([COMMAND, *arguments], input=answer, timeout=150, **options)
        with contextlib.chdir(self.folder), mock.patch.dict(os.environ, self.environment, clear=True):
            return call_in_process(arguments, answer)

    def ok(self, *arguments, **options):
        done = self.call(*arguments, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def refused(self, *arguments, **options):
        done = self.call(*arguments, **options)
        assert done.returncode != 0
        assert "Traceback" not in done.stderr, done.stderr
        return done.stderr + done.stdout

    def start(self, *arguments):
        """In the background, in a process group of its own as under a shell. `.log` has its output."""
        log = self.folder / f"process{len(self.started)}.log"
        with log.open("w") as file:
            process = subprocess.Popen(
                [COMMAND, *map(str, arguments)],
                cwd=self.folder,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                process_group=0,
            )
        process.log = log
        self.started.append(process)
        return process

    def worker(self, *arguments, slots=1):
        return self.start("worker", "--concurrency", slots, *arguments)

    @functools.cached_property
    def database(self):
        return open_database(self.db)

    def sql(self, text):
        with query(self.database, text) as answer:
            return list(answer.rows)

    def one(self, text):
        return self.sql(text)[0][0]

    def count(self, state):
        return self.one(f"SELECT count(*) FROM run WHERE state = '{state}'")

    def assert_undisturbed(self, file="study.toml"):
        """Every run of the study has exactly one result, the same to the bit as training it directly gives."""
        loaded = read(self.folder / file)
        stored = self.sql(f"SELECT dataset, config_id, seed, run_id FROM results WHERE study = '{loaded.name}'")
        ids = {row[:3]: row[3] for row in stored}
        assert len(stored) == len(ids) == loaded.size
        for cell in loaded.cells():
            outcomes = train(loaded.datasets[cell.dataset].data, [Run(cell.settings, s) for s in loaded.seeds])
            with self.database.read() as session:
                for seed, outcome in zip(loaded.seeds, outcomes, strict=True):
                    run = reading.finished_run(session, ids[cell.dataset, cell.config_id, seed])
                    found = results.load_outcome(session, run)
                    assert found.differences(outcome) == []
        assert self.one("SELECT count(*) FROM checkpoint") == 0


def brush(page, axis, low, high):
    grip = page.locator(f".grip[data-axis={axis}]").first
    grip.scroll_into_view_if_needed()
    box = grip.bounding_box()
    page.mouse.move(box["x"] + 16, box["y"] + (1 - low) * (box["height"] - 2) + 1)
    page.mouse.down()
    page.mouse.move(box["x"] + 16, box["y"] + (1 - high) * (box["height"] - 2) + 1, steps=3)
    page.mouse.up()


def unpack(user, archive=ARCHIVES[-1]):
    """Return the kind of database."""
    zipfile.ZipFile(archive).extractall(user.folder)
    user.environment["PYTHONPATH"] = str(user.folder / "site")
    if user.db.endswith(".db"):
        return "sqlite"
    with closing(psycopg2.connect(user.db)) as connection, connection:
        connection.cursor().execute((user.folder / "postgres.sql").read_text())
    return "postgres"


def administer(stack, *statements):
    with closing(psycopg2.connect(stack.admin_url)) as admin:
        admin.autocommit = True
        for statement in statements:
            admin.cursor().execute(statement)
