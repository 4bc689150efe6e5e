"""Training on one core across shapes and methods, on made-up data that nothing was tuned to.

python benchmarks/shapes.py [shapes] [single] [methods] [gde]
"""

import sys
import warnings
from typing import Any

from training import RUNS, cpu_ms, floor, jax, ours, pyswarms  # first: it pins this process to one core

# isort: split
import numpy as np
from common import print_header, print_row

from swarmsweep.study.datasets import built_in
from swarmsweep.study.resolve import StudyData, resolve
from swarmsweep.trainer import cost
from swarmsweep.trainer.data import Dataset, Split
from swarmsweep.trainer.optimiser import Run
from swarmsweep.trainer.training import train

SHAPES = [  # rows, inputs, hidden, particles
    *[(50, 3, 2, 5), (50, 3, 2, 500), (50, 3, 200, 5), (50, 20, 200, 100), (400, 7, 15, 5), (400, 7, 15, 500)],
    *[(400, 60, 60, 40), (5000, 12, 2, 40), (5000, 12, 200, 20), (100_000, 5, 4, 10), (100_000, 100, 30, 25)],
]
METHODS: dict[str, dict[str, Any]] = {
    "plain PSO": {},
    **{name: {"algorithm": name} for name in ("gcpso", "cooperative_pso", "niche_pso", "backprop")},
    "ensemble of 5": {"ensemble_size": 5},
    **{name: {"topology": name} for name in ("gbest", "von_neumann")},
    **{name: {"activation": name} for name in ("tanh", "linear", "adaptive", "relu", "product")},
    "two hidden layers": {"hidden_layers": 2},
    **{name: {"encoding": name} for name in ("one_hot", "binary")},
    "float64": {"precision": "float64"},
    "mt19937": {"generator": "mt19937"},
    "all four schedules": {"inertia_end": 0.4, "c1_end": 0.5, "c2_end": 2.0, "v_max": 1.0, "v_max_decay": 9.0},
    "constriction": {"constriction": 1.0, "c1": 2.05, "c2": 2.05},
    "weight decay": {"weight_decay": 1e-4},
    "weight bound": {"weight_bound": 3.0},
    "stop on loss": {"stop": "generalisation_loss", "patience": 50},
    "stop on stagnation": {"stop": "stagnation", "patience": 20},
    "stop on target": {"stop": "target_error", "target_error": 0.3},
    "saturation trace": {"measures": "saturation"},
}


def made_up(rows: int, inputs: int, classes: int = 0) -> Dataset:
    source = np.random.default_rng(0)
    x = source.normal(size=(rows, inputs))
    y = np.tanh(x @ source.normal(size=(inputs, 1)) / inputs**0.5) + source.normal(0, 0.1, (rows, 1))
    if classes:
        codes = np.digitize(y, np.quantile(y, np.arange(1, classes) / classes)).astype(float)
        return Dataset("classification", x, codes, (), (), [str(code) for code in range(classes)])
    return Dataset("regression", x, y, (), ())


def runs_of(data: Dataset, seconds: float, count: int = RUNS, **params: Any) -> list[Run]:
    """Runs that take about that long together, and have 25 iterations at least."""
    each = cost.estimate(data, resolve(StudyData(data), [params, {"iterations": 1000}])).seconds / 1000
    iterations = int(np.clip(seconds / each / count // 25 * 25, 25, 2000))
    return [Run(resolve(StudyData(data), [params, {"iterations": iterations}]), seed) for seed in range(count)]


def shapes() -> None:
    print_header("rows", "inputs", "hidden", "particles", "µs per iteration", "ours / floor", "JAX / ours")
    for rows, inputs, hidden, particles in SHAPES:
        data, large = made_up(rows, inputs), rows * hidden * particles > 3e6
        runs = runs_of(data, 0.7, 2 if large else RUNS, hidden=hidden, swarm_size=particles)  # large ones go one by one
        own = ours(data, runs)
        per_iteration = 1000 * own / runs[0].settings["iterations"]
        peer = jax(data, runs, (1,) if large else (5, 30))
        print_row(f"{rows:,}", inputs, hidden, particles, per_iteration, own / floor(data, runs[0]), peer / own)


def single() -> None:
    print_header("one run", "ms", "PySwarms / ours")
    for name, hidden in (("henon", 10), ("iris", 8), ("wine", 10)):
        data = built_in(name)
        runs = [Run(resolve(StudyData(data, hidden), [{"encoding": "single"}]), 0)]
        own = min(ours(data, runs) for _ in range(3))
        print_row(name, own, min(pyswarms(data, runs) for _ in range(3)) / own)


def methods() -> None:
    print_header("µs per evaluation", "200 × 6", "against plain", "3,000 × 20", "against plain")
    sets, plain = (made_up(200, 6, 5), made_up(3000, 20, 5)), None
    for name, params in METHODS.items():
        times = []
        for data in sets:
            runs, outcomes = runs_of(data, 0.3, 16, **{"encoding": "single"} | params), []
            spent = cpu_ms(lambda: outcomes.extend(train(data, runs)), 1)  # noqa: B023
            times.append(1000 * spent / sum(outcome.evaluations for outcome in outcomes))
        plain = plain or times
        print_row(name, times[0], times[0] / plain[0], times[1], times[1] / plain[1])


def gde(epochs: int = 300, members: int = 7) -> None:
    """scikit-learn gets the same networks and float32 patterns, and records only its training loss."""
    from sklearn.neural_network import MLPRegressor

    print_header("GDE, µs per epoch of 7 networks", "20 seeds", "scikit-learn", "ratio")
    params = {"algorithm": "backprop", "activation": "linear", "output_activation": "sigmoid", "encoding": "single"}
    for name in ("wine", "servo", "wpbc", "friedman1", "random_patterns", "abalone"):
        data = built_in(name)
        settings = resolve(StudyData(data, 8), [params, {"ensemble_size": members, "iterations": epochs}])
        x, y, _ = Split(data, settings, 0).train
        options = {"batch_size": len(x), "max_iter": epochs, "n_iter_no_change": epochs, "shuffle": False}
        model = MLPRegressor(
            hidden_layer_sizes=(8,),
            activation="identity",
            solver="sgd",
            momentum=0.01,
            nesterovs_momentum=False,
            alpha=0,
            **options,
        )
        with warnings.catch_warnings(action="ignore"):
            peer = cpu_ms(lambda: [model.fit(x.astype("f"), y[:, 0].astype("f")) for _ in range(members)], 1)  # noqa: B023
        own = ours(data, [Run(settings, seed) for seed in range(20)])
        print_row(name, 1000 * own / epochs, 1000 * peer / epochs, peer / own)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["shapes", "single", "methods", "gde"]:
        {"shapes": shapes, "single": single, "methods": methods, "gde": gde}[part]()
