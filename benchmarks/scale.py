"""What the platform costs per run, beside Optuna on the same PostgreSQL, and how that holds at scale.

python benchmarks/scale.py [costs] [million] [slots]
"""

import time
from collections.abc import Callable
from functools import partial
from statistics import median

import psutil
from common import ARGUMENTS, QUICK, Site, bundled, cluster, laptop, print_header, print_row

from swarmsweep.db import claims, results, setups
from swarmsweep.db.claims import LeaseHolder
from swarmsweep.db.connection import Database
from swarmsweep.db.results import Finished
from swarmsweep.scheduler.platform import Platform
from swarmsweep.services.stack import Stack
from swarmsweep.study.file import parse
from swarmsweep.trainer.optimiser import Run
from swarmsweep.trainer.training import train

STORED_RUNS = 4 if QUICK else 1200
BATCH = 12  # the mean in `velocity`
OPTUNA_TRIALS = 2 if QUICK else 200
SLEEPING = f"""
import sys, time
if "swarmsweep.worker.child" in sys.orig_argv:
    from swarmsweep.trainer.training import Training
    advance = Training.advance
    Training.advance = lambda *arguments: (time.sleep({0 if QUICK else 4}), advance(*arguments))[1]
"""


def sized(runs: int) -> str:
    sweep = f"[sobol]\npoints = {runs // 100}\ninertia = [0.1, 0.9]\nc1 = [0.1, 2]"
    head = f'name = "n{runs}"\ndatasets = ["iris", "wine", "glass", "diabetes"]\nseeds = 25'
    return f"{head}\n[params]\nc2 = {runs}e-6\n{sweep}"


def cpu_ms(stack: Stack, work: Callable[[], object], runs: int) -> tuple[float, float]:
    """Per run: this process's, and that of all the server's processes."""

    def server() -> float:
        postmaster = psutil.Process(stack.postgres.pid)
        return sum(postmaster.cpu_times()[:4]) + sum(sum(child.cpu_times()[:2]) for child in postmaster.children())

    before = time.process_time(), server()
    work()
    return (time.process_time() - before[0]) * 1000 / runs, (server() - before[1]) * 1000 / runs


def kilobytes(database: Database) -> float:
    with database.read() as session:
        return session.run("SELECT pg_database_size(current_database())").scalar_one() / 1000


def costs() -> None:
    import optuna

    baseline = parse(bundled("baseline"), "baseline")
    samples = [
        train(baseline.datasets[cell.dataset].data, [Run(cell.settings, 0)])[0]
        for cell in baseline.cells()
        if cell.settings["algorithm"] == "pso"
    ]
    with cluster() as (_, stack):
        platform, study = Platform.connect(stack.db_url, stack.broker_url), parse(bundled("velocity"), "velocity")
        database, began = platform.database, time.perf_counter()
        platform.submit(study)
        enqueue = (time.perf_counter() - began) * 1000 / study.size
        with database.read() as session:
            ids = list(session.run(f"SELECT id FROM run ORDER BY id LIMIT {2 * STORED_RUNS}").scalars())

        def ours(ids: list[str], between_transactions: Callable[[], None]) -> None:
            for start in range(0, len(ids), BATCH):
                with database.write() as session:
                    setups.of_runs(session, ids[start : start + BATCH])
                    held = claims.claim(session, ids[start : start + BATCH], LeaseHolder("w", 1), 15)
                between_transactions()
                with database.write() as session:
                    finished = {
                        claim: Finished(samples[(start + n) % len(samples)], 0.1) for n, claim in enumerate(held)
                    }
                    results.commit(session, finished, "w")
                between_transactions()

        print_header("per run", "enqueue, ms", "client CPU, ms", "server CPU, ms", "kB")
        size = kilobytes(database)
        spent = cpu_ms(stack, lambda: ours(ids[:STORED_RUNS], lambda: None), STORED_RUNS)
        print_row("swarmsweep", f"{enqueue:.3f}", *spent, (kilobytes(database) - size) / STORED_RUNS)
        spent = cpu_ms(stack, lambda: ours(ids[STORED_RUNS:], database.close), STORED_RUNS)
        print_row("the same, connecting for each transaction", "", *spent, "")

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        storage = stack.db_url.replace("postgresql:", "postgresql+psycopg2:")
        peer = optuna.create_study(storage=storage, sampler=optuna.samplers.RandomSampler())
        began = time.perf_counter()
        for n in range(OPTUNA_TRIALS):
            peer.enqueue_trial({"inertia": n / OPTUNA_TRIALS, "c1": 1.0, "c2": 1.0})
        enqueue = (time.perf_counter() - began) * 1000 / OPTUNA_TRIALS

        def objective(trial: optuna.Trial) -> float:
            for name in ("inertia", "c1", "c2"):
                trial.suggest_float(name, 0, 2)
            outcome = samples[trial.number % len(samples)]
            trial.set_user_attr("traces", {name: trace.tolist() for name, trace in outcome.traces.items()})
            return outcome.measures["e_g"]

        size = kilobytes(database)
        spent = cpu_ms(stack, lambda: peer.optimize(objective, OPTUNA_TRIALS), OPTUNA_TRIALS)
        print_row("Optuna", enqueue, *spent, (kilobytes(database) - size) / OPTUNA_TRIALS)


def claim_ms(location: str, name: str) -> float:
    database, times = Database(location), []
    with database.read() as session:
        ids = list(session.run(f"SELECT run_id FROM runs WHERE study = '{name}' LIMIT {BATCH * 60}").scalars())
    for start in range(0, len(ids), BATCH):
        began = time.perf_counter()
        with database.write() as session:
            claims.claim(session, ids[start : start + BATCH], LeaseHolder("w", 1), 15)
        times.append(time.perf_counter() - began)
    return median(times) * 1000


def million() -> None:
    def measure(site: Site, label: str, location: str) -> None:
        for runs in (1000,) if QUICK else (1000, 100_000, 1_000_000):
            file = site.write("s.toml", sized(runs))
            first, again = site.run("submit", file), site.run("submit", file)
            status = min(site.run("status", f"n{runs}").seconds for _ in range(2))
            megabytes = max(first.megabytes, again.megabytes)
            print_row(
                label, f"{runs:,}", first.seconds, again.seconds, megabytes, status, claim_ms(location, f"n{runs}")
            )

    print_header("database", "runs", "submit, s", "again, s", "MB", "status, s", "claim of 12, ms")
    with cluster() as (site, stack):
        measure(site, "PostgreSQL and Redis", stack.db_url)
    with laptop() as site:
        measure(site, "SQLite", str(site.folder / "swarmsweep.db"))


def slots(workers: int = 10, each: int = 20, runs: int = 1200) -> None:
    with cluster() as (site, stack):
        site.write("sitecustomize.py", SLEEPING)
        site.environment["PYTHONPATH"] = str(site.folder)
        text = 'name = "s"\ndatasets = ["henon"]\nseeds = 1\n[params]\niterations = 20\n[grid]'
        text += f"\nhidden = {list(range(1, 61))}"
        site.write("s.toml", f"{text}\nswarm_size = {list(range(1, runs // 60 + 1))}")  # a shape, so a batch, each
        site.run("status")
        database, peaks = Database(stack.db_url), [(0, 0, 0)]
        with site.workers(workers, each):
            while not QUICK and psutil.cpu_percent(1) > 50:  # until the children have started
                pass
            site.run("submit", "s.toml")
            while peaks[-1][2] < runs:
                with database.read() as session:
                    row = session.run(
                        """SELECT (SELECT sum(numbackends) FROM pg_stat_database), count(DISTINCT pid) FILTER
                        (WHERE state = 'running'), count(*) FILTER (WHERE state IN ('done', 'failed')) FROM run"""
                    ).one()
                peaks.append(tuple(row))
                time.sleep(0.2)
        deadlocks, again = site.sql("SELECT sum(deadlocks), (SELECT max(attempt) FROM run) FROM pg_stat_database")[0]
        log = stack.postgres.log_file.read_text()
        refused = log.count("too many clients") + log.count("slots are reserved")
        print_header("slots", "busy at once", "most connections", "connections refused", "deadlocks", "most attempts")
        print_row(workers * each, max(p[1] for p in peaks), max(p[0] for p in peaks), refused, deadlocks, again)


if __name__ == "__main__":
    for part in ARGUMENTS or ["costs", "million", "slots"]:
        {"costs": costs, "million": million, "slots": partial(slots, 1, 2, 60) if QUICK else slots}[part]()
