"""Seeded random faults over one study on a real cluster, then a check of every bit against an undisturbed run.

python benchmarks/chaos.py [FAULTS [SEED]]

Leases have their default length. Checkpoints are every two seconds, so that the long runs resume many times.
Beside three healthy workers, one has too little memory for some of the runs, and one works through a slow link, through
which the study is also extended. It needs root, to put the servers on a small file system that it can fill.
"""

import random
import resource
import signal
import subprocess
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

import psutil
import redis
from common import ARGUMENTS, QUICK, Site, cluster, laptop
from slow_link import slow_link

from swarmsweep.core.errors import UnavailableError
from swarmsweep.db import reading, results
from swarmsweep.db.connection import Database, Session
from swarmsweep.services.stack import Stack
from swarmsweep.trainer.outcome import Outcome

WORKERS = 1 if QUICK else 3
FROZEN_SECONDS = 20  # past the lease
OUTAGE_SECONDS = 60
SLOW_BYTES_PER_SECOND = 100_000
WEAK_BYTES = 500_000 * 1024
STUDY = """name = "chaos"
datasets = ["iris", "henon"]
seeds = {seeds}
[variants]
pso = {{ iterations = 600 }}
gcpso = {{ iterations = 600, algorithm = "gcpso" }}
niches = {{ iterations = 150, algorithm = "niche_pso" }}
stopping = {{ iterations = 900, stop = "stagnation", patience = 30 }}
"""
LONG = 'name = "long"\ndatasets = ["wine"]\nseeds = 2'
LONG += f'\n[params]\niterations = {4000 if QUICK else 60000}\nalgorithm = "gcpso"\n'
LARGE = f'name = "large"\ndatasets = ["iris"]\nseeds = {1 if QUICK else 12}'
LARGE += "\n[params]\niterations = 1\nhidden = 5000\nswarm_size = 400\n"
TUNED = f'name = "tuned"\ndatasets = ["iris", "wine"]\nseeds = 2\n[params]\niterations = {40 if QUICK else 1500}'
TUNED += f"\n[tune]\nruns = {40 if QUICK else 1000}\ninertia = [0.0, 1.0]\nv_max = {{ log = [0.01, 10.0] }}\n"
POISONED = 'name = "poisoned"\ndatasets = ["servo"]\nseeds = {seeds}\n[params]\niterations = 50\nhidden = 3\n'
POISON = """
import sys
if "swarmsweep.worker.child" in sys.orig_argv:
    import ctypes, numpy, resource
    from swarmsweep.trainer.training import Training
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    start = Training.__init__
    def poisoned(self, data, runs, route):
        for run in runs:
            if run.settings["hidden"] == 3 and run.seed < 3:
                [lambda: 1 / 0, lambda: ctypes.string_at(0), lambda: numpy.ones(2**55)][run.seed]()
        start(self, data, runs, route)
    Training.__init__ = poisoned
"""


@contextmanager
def small_disk() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        if QUICK:  # nothing is filled, so no root is needed
            yield folder
            return
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1g", "tmpfs", folder], check=True)
        try:
            yield folder
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)


def family(pid: int) -> list[psutil.Process]:
    with suppress(psutil.Error):
        return [parent := psutil.Process(pid), *parent.children()]
    return []


def send(processes: list[psutil.Process], number: signal.Signals) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.send_signal(number)


def unfinished(database: Database, state: str = "pending', 'running", undecided: bool = False) -> int:
    """Runs, or else races."""
    rows = "race WHERE winner IS NULL" if undecided else f"run WHERE state IN ('{state}')"
    while True:
        with suppress(UnavailableError), database.read() as session:
            return int(session.run(f"SELECT count(*) FROM {rows}").scalar_one())
        time.sleep(0.2)


class Chaos:
    def __init__(self, site: Site, distant: Site, stack: Stack, seed: int) -> None:
        """`distant` reaches the servers through the slow link."""
        self.site, self.distant, self.stack, self.chance = site, distant, stack, random.Random(seed)
        weak = partial(resource.setrlimit, resource.RLIMIT_AS, (WEAK_BYTES, WEAK_BYTES))
        self._starters = [*[site.start] * WORKERS, distant.start, partial(site.start, preexec_fn=weak)]
        self.workers = [start("worker", "--concurrency", 1) for start in self._starters]
        self.seeds = 0
        self.extend()

    def extend(self) -> None:
        self.seeds += 2 if QUICK else 40
        self.distant.run("submit", self.site.write("chaos.toml", STUDY.format(seeds=self.seeds)))

    def victim(self) -> list[psutil.Process]:
        return family(self.chance.choice(self.workers).pid)

    def replace_the_dead(self) -> None:
        self.workers = [
            worker if worker.poll() is None else start("worker", "--concurrency", 1)
            for worker, start in zip(self.workers, self._starters, strict=True)
        ]

    def kill_a_child(self) -> None:
        send(self.victim()[1:], signal.SIGKILL)

    def kill_a_worker(self) -> None:
        send(self.victim(), signal.SIGKILL)

    def kill_a_parent(self) -> None:
        send(self.victim()[:1], signal.SIGKILL)

    def pre_empt_a_worker(self) -> None:
        send(self.victim(), signal.SIGTERM)

    def freeze_a_worker(self) -> None:
        send(frozen := self.victim(), signal.SIGSTOP)
        threading.Timer(FROZEN_SECONDS, send, (frozen, signal.SIGCONT)).start()

    def kill_a_submitter(self) -> None:
        self._kill_soon("submit", "chaos.toml")

    def kill_a_local_run(self) -> None:
        self._kill_soon("run", "chaos.toml", "--workers", "1")

    def _kill_soon(self, *command: str) -> None:
        process = self.site.start(*command)
        threading.Timer(self.chance.uniform(0.5, 3), lambda: send(family(process.pid), signal.SIGKILL)).start()

    def flush_redis(self) -> None:
        redis.Redis.from_url(self.stack.broker_url).flushall()

    def deliver_all_twice(self) -> None:
        client = redis.Redis.from_url(self.stack.broker_url)
        for key in client.scan_iter(_type="list"):
            if messages := client.lrange(key, 0, 500):
                client.rpush(key, *messages)

    def kill_redis(self) -> None:
        self._restart(self.stack.redis, kill=True)

    def restart_redis(self) -> None:
        self._restart(self.stack.redis, kill=False)

    def kill_postgres(self) -> None:
        self._restart(self.stack.postgres, kill=True)

    def restart_postgres(self) -> None:
        self._restart(self.stack.postgres, kill=False)

    def lose_postgres_for_a_minute(self) -> None:
        self._restart(self.stack.postgres, kill=False, away=OUTAGE_SECONDS)

    def fill_the_disk(self) -> None:
        with tempfile.TemporaryFile(dir=self.site.folder, buffering=0) as ballast:
            with suppress(OSError):
                while True:
                    ballast.write(bytes(1 << 20))
            time.sleep(8)
        self.stack.postgres.start()  # it stops itself if its write-ahead log found no room

    def _restart(self, server: object, kill: bool, away: float = 0.1) -> None:
        if kill:
            send(family(server.pid), signal.SIGKILL)
        server.stop()
        time.sleep(away)
        server.start()


WEIGHTS = {
    **{"kill_a_child": 6, "kill_a_worker": 3, "kill_a_parent": 2, "pre_empt_a_worker": 3, "freeze_a_worker": 0.6},
    **{"kill_a_submitter": 1, "kill_a_local_run": 1, "flush_redis": 4, "deliver_all_twice": 4},
    **{"kill_redis": 2, "restart_redis": 1, "kill_postgres": 1, "restart_postgres": 1},
}


def recovery_seconds(chaos: Chaos, database: Database) -> float:
    """From kill -9 of a busy worker until another holds its runs."""
    held = "SELECT run.id, attempt, worker.pid FROM run JOIN worker ON worker.id = worker_id WHERE state = 'running'"
    while True:
        with database.read() as session:
            if row := session.run(held).first():
                send(family(row.pid), signal.SIGKILL)
                break
    began = time.monotonic()
    while True:
        with database.read() as session:
            attempt, state = session.run("SELECT attempt, state FROM run WHERE id = :id", id=row.id).one()
        if attempt > row.attempt or state == "done":
            return time.monotonic() - began
        time.sleep(0.1)


def outcome(session: Session, run_id: str) -> Outcome:
    return results.load_outcome(session, reading.finished_run(session, run_id))


def compare(disturbed: Database, calm: Database) -> str:
    with disturbed.read() as ours, calm.read() as theirs:
        expected = set(theirs.run("SELECT run_id FROM results").scalars())
        found = Counter(ours.run("SELECT run_id FROM results").scalars())
        different = sum(bool(outcome(ours, run).differences(outcome(theirs, run))) for run in found)
        again = ours.run("SELECT count(*) FROM result WHERE attempts > 1").scalar_one()
        winners = [each.run("SELECT inertia, v_max FROM winners ORDER BY dataset").all() for each in (ours, theirs)]
    lost, duplicated = len(expected - found.keys()), found.total() - len(found)
    same = "the same" if winners[0] and winners[0] == winners[1] else "other"
    runs = f"{len(expected):,} runs ({again} taken more than once)"
    return f"{runs}: {lost} lost, {duplicated} duplicated, {different} different; {same} winners"


def main(faults: int, seed: int) -> None:
    with (
        small_disk() as disk,
        cluster(parent=disk, checkpoint_seconds="2", lease_seconds="3" if QUICK else "15") as (site, stack),
        slow_link(stack.db_url, SLOW_BYTES_PER_SECOND) as slow_db,
        slow_link(stack.broker_url, SLOW_BYTES_PER_SECOND) as slow_broker,
        laptop() as calm,
    ):
        site.write("sitecustomize.py", POISON)
        site.environment["PYTHONPATH"] = str(site.folder)
        site.run("submit", site.write("long.toml", LONG))
        distant = Site(site.folder)
        distant.environment = site.environment | {"SWARMSWEEP_DB": slow_db, "SWARMSWEEP_BROKER": slow_broker}
        chaos, database = Chaos(site, distant, stack, seed), Database(stack.db_url)
        try:
            print(f"Lost work ran again after {recovery_seconds(chaos, database):.1f} s", flush=True)
            plan = chaos.chance.choices(list(WEIGHTS), list(WEIGHTS.values()), k=faults - 2)
            if not QUICK:
                plan.insert(faults // 2, "lose_postgres_for_a_minute")
                plan.insert(faults // 4, "fill_the_disk")
            site.run("submit", site.write("poisoned.toml", POISONED.format(seeds=10)))
            site.run("submit", site.write("large.toml", LARGE))
            site.run("submit", site.write("tuned.toml", TUNED))
            racing = 0
            for fault in plan:
                racing += bool(unfinished(database, undecided=True))
                if unfinished(database, "pending") < 100:  # every fault must find the study unfinished
                    chaos.extend()
                chaos.replace_the_dead()
                time.sleep(chaos.chance.uniform(0, 1))
                getattr(chaos, fault)()
            print(dict(Counter(plan).most_common()), f"{racing} of them during the races", flush=True)
            while unfinished(database, undecided=True) or unfinished(database):
                chaos.replace_the_dead()
                time.sleep(1)
        finally:
            for worker in chaos.workers:
                send(family(worker.pid), signal.SIGKILL)
        print("Failed:", site.sql("SELECT study, seed, failures, error FROM runs WHERE state = 'failed' ORDER BY 2"))
        weak = f"SELECT count(*) FROM crash JOIN results USING (run_id) WHERE memory = {WEAK_BYTES}"
        print("Runs that crashed on the weak worker and were finished by another:", site.sql(weak)[0][0])
        site.write("healthy.toml", POISONED.format(seeds=list(range(3, 10))))
        for name in ("chaos.toml", "long.toml", "large.toml", "healthy.toml", "tuned.toml"):
            calm.run("run", site.folder / name)
        print(f"{faults} faults, {compare(database, Database(calm.folder / 'swarmsweep.db'))}")


if __name__ == "__main__":
    main(*map(int, [*ARGUMENTS, *(5 if QUICK else 200, 0)[len(ARGUMENTS) :]]))
