"""Each baseline against its reference library on one core: CPU time, and the evaluations to reach a target.

python benchmarks/optimisers.py [ALGORITHM ...] [agreement] [--avx2]
"""

from collections.abc import Callable
from functools import partial
from statistics import geometric_mean
from typing import Any

import processor  # noqa: F401  # first: it sets the core and the instructions

# isort: split
import numpy as np
import references
from common import ARGUMENTS, QUICK, print_header, print_row
from references import iterations_to, ours, runs_on
from training import cpu_ms

from swarmsweep.worker.machine import cpu_name

SEEDS, ITERATIONS, REPEATS = (2, 5, 1) if QUICK else (30, 300, 3)
FUNCTIONS = ("sphere", "rosenbrock", "rastrigin", "ackley", "griewank")
DATA = ("iris", "wine", "diabetes", "wdbc", "sunspots")
LINEAR = {"output_activation": "linear"}
REFERENCES: dict[str, tuple[Callable[..., Any], tuple[str, ...], dict[str, Any]]] = {
    "pso": (references.pyswarms, FUNCTIONS, {}),
    "differential_evolution": (references.scipy, FUNCTIONS, {}),
    "cma_es": (references.pycma, FUNCTIONS, {}),
    "adam": (references.scikit_learn, DATA, LINEAR),
}
TARGETS = (  # the algorithm, the problem, the target, and the settings
    ("differential_evolution", "sphere", 1e-8, {"iterations": 2000, "swarm_size": 60}),
    ("differential_evolution", "ackley", 1e-3, {"iterations": 1500, "swarm_size": 60}),
    ("differential_evolution", "rastrigin", 1e-3, {"iterations": 2000, "recombination": 0.1}),
    ("cma_es", "sphere", 1e-8, {"iterations": 400}),
    ("cma_es", "ellipsoid", 1e-8, {"iterations": 2500}),
    ("cma_es", "rosenbrock", 1e-8, {"iterations": 800, "dimensions": 10}),
    ("cma_es", "ellipsoid", 1e-3, {"iterations": 2500, "dimensions": 120}),
    ("adam", "iris", 0.02, {"iterations": 3000, **LINEAR}),
    ("adam", "wine", 0.01, {"iterations": 3000, **LINEAR}),
    ("adam", "sunspots", 400, {"iterations": 3000, **LINEAR}),
)


def speed(algorithm: str) -> None:
    reference, problems, params = REFERENCES[algorithm]
    print_header(algorithm, "ours, ms a run", reference.__name__, "ratio")
    rows = []
    for name in problems:
        data, runs = runs_on(name, SEEDS, algorithm=algorithm, iterations=ITERATIONS, **params)
        ours(data, runs[:1]), reference(data, runs[0])  # no import is timed
        works = partial(ours, data, runs), lambda data=data, runs=runs: [reference(data, run) for run in runs]
        own, theirs = np.min([[cpu_ms(work, SEEDS) for work in works] for _ in range(REPEATS)], axis=0).tolist()
        rows.append((own, theirs, theirs / own))
        print_row(name, *rows[-1])
    print_row("geometric mean", *map(geometric_mean, zip(*rows, strict=True)))


def agreement() -> None:
    print_header("algorithm", "problem", "target", "our evaluations", "the reference's", "ratio")
    for algorithm, name, target, params in TARGETS:
        data, runs = runs_on(name, SEEDS // 2, algorithm=algorithm, **params | ({"iterations": 5} if QUICK else {}))
        traces = ours(data, runs), np.array([REFERENCES[algorithm][0](data, run) for run in runs])
        own, theirs = (iterations_to(target, each) * runs[0].settings.swarm_size for each in traces)
        size = f", {runs[0].settings['dimensions']} dimensions" if name not in DATA else ""
        print_row(algorithm, name + size, f"{target:g}", own, theirs, own / theirs)


if __name__ == "__main__":
    print(cpu_name())
    for each in ARGUMENTS or [*REFERENCES, "agreement"]:
        agreement() if each == "agreement" else speed(each)
