"""A run's time with cross-entropy, over that with squared error, on one core.

python benchmarks/losses.py [--avx2]
"""

import timeit
from functools import partial
from statistics import geometric_mean

import processor  # noqa: F401  # first: it sets the core and the instructions

# isort: split
from common import QUICK, print_header, print_row

from swarmsweep.datasets.built_in import BUILT_IN, built_in
from swarmsweep.study.resolve import resolve
from swarmsweep.trainer.optimiser import Run
from swarmsweep.trainer.training import train
from swarmsweep.worker.machine import cpu_name

DATASETS = ("diabetes", "glass", "iris", "wdbc", "wine", "abalone", "random_patterns")
SEEDS = 8


def seconds(name: str, **params: object) -> float:
    settings = resolve(data := built_in(name), [{"hidden": BUILT_IN[name].hidden}, params])
    return min(timeit.repeat(partial(train, data, [Run(settings, seed) for seed in range(SEEDS)]), number=1, repeat=3))


if __name__ == "__main__":
    print(cpu_name())
    print_header("optimiser", *DATASETS, "geometric mean")
    for algorithm, iterations in (("pso", 500), ("backprop", 2000)):
        timed = partial(seconds, algorithm=algorithm, iterations=2 if QUICK else iterations)
        ratios = [timed(name, loss="cross_entropy") / timed(name) for name in DATASETS]
        print_row(algorithm, *ratios, geometric_mean(ratios))
