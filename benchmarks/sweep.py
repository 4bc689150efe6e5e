"""A whole sweep on two cores, from the command to stored results, against the bare trainer on the same cores.

python benchmarks/sweep.py [STUDY]

It also checks that SQLite with one worker and the cluster with two store the same bits.
"""

import hashlib
import multiprocessing
import os
import time
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import peers
import psutil
from common import ARGUMENTS, Site, bundled, cluster, laptop, print_header, print_row

from swarmsweep.study.file import parse
from swarmsweep.trainer.optimiser import Run
from swarmsweep.trainer.problems.network.dataset import Dataset
from swarmsweep.trainer.training import train

CORES = 2
EVERYTHING = (
    "SELECT run_id, e_t, e_g, rho_f, diversity, error_rate, train_error_rate FROM results",
    "SELECT run_id, iteration, e_t, e_g, diversity FROM traces",
)


def _train_share(share: list[tuple[Dataset, list[Run]]]) -> None:
    for data, runs in share:
        train(data, runs)


def bare_seconds(name: str) -> float:
    """Both cores train an equal share in full groups, and store nothing."""
    study = parse(bundled(name), name)
    runs: dict[str, list[Run]] = {dataset: [] for dataset in study.datasets}
    for cell in study.cells():
        runs[cell.dataset] += [Run(cell.settings, seed) for seed in study.seeds]
    shares = [[(study.datasets[d].data, each[core::CORES]) for d, each in runs.items()] for core in range(CORES)]
    with multiprocessing.Pool(CORES) as pool:
        began = time.perf_counter()
        pool.map(_train_share, shares, chunksize=1)
        return time.perf_counter() - began


def _optuna_worker(storage: str, name: str, part: int) -> None:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study, peer = parse(bundled(name), name), optuna.load_study(study_name="peer", storage=storage)
    for cell in list(study.cells())[: len(study.datasets)]:
        trial = peer.ask()
        traces = peers.pyswarms_run(study.datasets[cell.dataset].data, Run(cell.settings, part))
        trial.set_user_attr("traces", traces.tolist())
        peer.tell(trial, traces[1, -1])


def optuna_seconds(url: str, name: str) -> float:
    """PySwarms under Optuna on both cores: one run on each data set per core, scaled up to the study's size."""
    import optuna
    import pyswarms  # noqa: F401  (imported before the clock starts)

    storage, study = url.replace("postgresql:", "postgresql+psycopg2:"), parse(bundled(name), name)
    optuna.create_study(study_name="peer", storage=storage)
    with multiprocessing.Pool(CORES) as pool:
        began = time.perf_counter()
        pool.starmap(_optuna_worker, [(storage, name, part) for part in range(CORES)], chunksize=1)
        return (time.perf_counter() - began) * study.size / (CORES * len(study.datasets))


def digest(site: Site) -> str:
    """Of every measure and trace value, to the last bit."""
    lines = (line for query in EVERYTHING for line in site.run("sql", query, "--format", "csv").output.splitlines())
    return f"{sum(int.from_bytes(hashlib.md5(line.encode()).digest()) for line in lines) % 2**64:016x}"


def peak_megabytes(pid: int) -> float:
    family = [psutil.Process(pid), *psutil.Process(pid).children()]
    with_peaks = (Path(f"/proc/{process.pid}/status").read_text() for process in family)
    return max(int(text.partition("VmHWM:")[2].split()[0]) for text in with_peaks) / 1024


def main(name: str) -> None:
    print_header(name, "seconds", "share of the bare rate", "largest process, MB", "digest of all numbers")
    bare = bare_seconds(name)
    print_row("bare trainer, two processes", bare, "", "", "")
    with cluster() as (site, stack):
        with site.workers(CORES, slots=1) as workers:
            timed = site.run("run", file := site.write("study.toml", bundled(name)))
            megabytes = max(peak_megabytes(worker.pid) for worker in workers)
        print_row("Redis, two workers, PostgreSQL", timed.seconds, bare / timed.seconds, megabytes, digest(site))
        peer = optuna_seconds(stack.db_url, name)
        print_row("PySwarms under Optuna, PostgreSQL", peer, bare / peer, "", "")
        start_up, submit = (
            site.run("submit", each).seconds for each in (file, site.write("v.toml", bundled("velocity")))
        )
    for slots in (CORES, 1):
        with laptop() as site:
            timed = site.run("run", site.write(file, bundled(name)), "--workers", slots)
            share = bare * CORES / slots / timed.seconds
            print_row(f"SQLite, --workers {slots}", timed.seconds, share, timed.megabytes, digest(site))
    print(f"\nsubmit velocity: {submit:.2f} s in all; a submit with nothing new takes {start_up:.2f} s")


if __name__ == "__main__":
    main(ARGUMENTS[0] if ARGUMENTS else "baseline")
