"""Training on one core against PySwarms and JAX: CPU milliseconds per run, all three traces recorded.

python benchmarks/training.py [baseline] [velocity]
"""

import os
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from statistics import geometric_mean

os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # before any library sizes its thread pool

import floors
import numpy as np
import peers
from common import print_header, print_row

from swarmsweep.study.file import load
from swarmsweep.trainer.data import Dataset
from swarmsweep.trainer.optimiser import Run
from swarmsweep.trainer.training import train
from swarmsweep.worker.machine import cpu_name

RUNS = 30
ROUNDS = 2  # each contender's better one counts
PYSWARMS_RUNS = 2
JAX_WIDTHS = (5, 30)  # runs per vmap: the faster counts


def cpu_ms(work: Callable[[], object], runs: int) -> float:
    began = time.process_time()
    work()
    return (time.process_time() - began) * 1000 / runs


def shortened(runs: Sequence[Run], iterations: int) -> list[Run]:
    return [Run({**settings, "iterations": iterations}, seed) for settings, seed, _ in runs]


def ours(data: Dataset, runs: Sequence[Run]) -> float:
    return cpu_ms(partial(train, data, runs), len(runs))


def pyswarms(data: Dataset, runs: Sequence[Run]) -> float:
    peers.pyswarms_run(data, shortened(runs, 2)[0])  # its imports are not timed
    return cpu_ms(lambda: [peers.pyswarms_run(data, run) for run in runs], len(runs))


def jax(data: Dataset, runs: Sequence[Run], widths: Sequence[int] = JAX_WIDTHS) -> float:
    """At the better of these vmap widths. Compiling is not timed."""
    return min(cpu_ms(peers.jax_runs(data, runs[:width]), width) for width in widths)


def compare(name: str) -> None:
    study = load(name)
    print_header(name, "swarmsweep", "PySwarms", "JAX", "floor", "bound", "PySwarms / ours", "JAX / ours")
    rows = []
    for dataset, (data, *_) in study.datasets.items():
        cells = [c for c in study.cells() if c.dataset == dataset and c.settings["algorithm"] == "pso"]
        # As a sweep is batched: one configuration's seeds, or one seed's configurations.
        runs = [Run(cells[0].settings, n) if len(cells) == 1 else Run(cells[n].settings, 0) for n in range(RUNS)]
        times = np.min([_times(data, runs) for _ in range(ROUNDS)], axis=0).tolist()
        rows.append((*times, times[1] / times[0], times[2] / times[0]))
        print_row(dataset, *rows[-1])
    print_row("geometric mean", *map(geometric_mean, zip(*rows, strict=True)))


def _times(data: Dataset, runs: Sequence[Run]) -> tuple[float, ...]:
    settings, drawing = runs[0].settings, len({run.seed for run in runs}) / len(runs)
    floor = floors.evaluation_seconds(data, settings)
    bound = floors.evaluation_seconds(data, settings, True) + drawing * floors.move_seconds(data, settings)
    least = (1000 * settings["evaluations"] * seconds for seconds in (floor, bound))
    return ours(data, runs), pyswarms(data, runs[:PYSWARMS_RUNS]), jax(data, runs), *least


if __name__ == "__main__":
    print(cpu_name())
    for each in sys.argv[1:] or ["baseline", "velocity"]:
        compare(each)
