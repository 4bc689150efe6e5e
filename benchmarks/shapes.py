"""Training on one core across shapes and methods, on made-up data that nothing was tuned to.

python benchmarks/shapes.py [shapes] [single] [methods] [gde] [--avx2]
"""

import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

import processor  # noqa: F401  # first: it sets the core and the instructions

# isort: split
import floors
import numpy as np
from common import ARGUMENTS, QUICK, print_header, print_row
from training import RUNS, cpu_ms, jax, numpy_alone, ours, pyswarms, shortened

from swarmsweep.datasets.built_in import built_in
from swarmsweep.study.resolve import resolve
from swarmsweep.trainer import cost
from swarmsweep.trainer.optimiser import Run
from swarmsweep.trainer.problem import problem_for
from swarmsweep.trainer.problems.network.data import Split
from swarmsweep.trainer.problems.network.dataset import Dataset
from swarmsweep.trainer.training import Training, groups, train

RANGES = ((50, 100_000), (1, 100), (2, 200), (5, 500))  # rows, inputs, hidden, particles
CORNERS = [
    *[(50, 1, 2, 5), (50, 100, 2, 5), (50, 3, 2, 500), (50, 3, 200, 5), (50, 100, 200, 500)],
    *[(100_000, 1, 2, 5), (100_000, 100, 2, 5), (100_000, 10, 2, 500), (100_000, 10, 200, 5), (100_000, 100, 30, 25)],
]
DRAWN = 20
ROUNDS = 1 if QUICK else 2  # each contender's better one counts
MAX_UNITS = 1e8  # rows x hidden x particles: beyond it, a peer's iteration takes gigabytes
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
    each = cost.estimate(problem_for(data, resolve(data, [params, {"iterations": 1000}]))).seconds / 1000
    iterations = int(np.clip(seconds / each / count // 25 * 25, 25, 25 if QUICK else 2000))
    return [Run(resolve(data, [params, {"iterations": iterations}]), seed) for seed in range(count)]


def drawn_shapes() -> Iterator[tuple[int, ...]]:
    """Evenly spread on log scales."""
    source = np.random.default_rng(0)
    while True:
        shape = tuple(round(np.exp(source.uniform(*np.log(limits)))) for limits in RANGES)
        if shape[0] * shape[2] * shape[3] <= MAX_UNITS:
            yield shape


def loop_and_rest(data: Dataset, runs: Sequence[Run]) -> tuple[float, float]:
    """Milliseconds per run in its iterations, and in what the peers are spared: split, scaling and final measures."""
    last, loop = runs[0].settings["iterations"] + 1, []

    def work(longer: Sequence[Run]) -> None:
        training = Training(data, longer)
        training.advance(lambda: True)  # the first iteration lays the patterns out
        loop.append(cpu_ms(partial(training.advance, lambda: training.iteration == last), len(runs)))
        training.advance()

    whole = sum(
        cpu_ms(partial(work, shortened([runs[index] for index in group], last + 1)), len(runs))
        for group in groups(data, runs)
    )
    return sum(loop), whole - sum(loop)


def shapes() -> None:
    print_header(
        "rows",
        "inputs",
        "hidden",
        "particles",
        "µs per iteration",
        "ms besides",
        "ours / floor",
        "JAX / ours",
        "estimate / ours",
    )
    for rows, inputs, hidden, particles in [*CORNERS, *sorted(islice(drawn_shapes(), DRAWN))][: 1 if QUICK else None]:
        data, params = made_up(rows, inputs), {"hidden": hidden, "swarm_size": particles}
        runs = runs_of(data, 0.7, **params)
        if (
            size := cost.group_size(problem_for(data, runs[0].settings))
        ) < 5:  # 30 runs would only repeat one small group
            runs = runs_of(data, 0.7, size, **params)
        settings, widths = runs[0].settings, sorted({1, min(5, len(runs)), len(runs)})
        time_jax = jax(data, runs, widths)
        rounds = [(*loop_and_rest(data, runs), time_jax()) for _ in range(ROUNDS)]
        own, besides, peer = np.min(rounds, axis=0).tolist()
        floor = 1000 * settings["evaluations"] * floors.evaluation_seconds(data, settings)
        each = 1000 * own / settings["iterations"]
        print_row(
            f"{rows:,}",
            inputs,
            hidden,
            particles,
            each,
            besides,
            own / floor,
            peer / own,
            1000 * cost.estimate(problem_for(data, settings)).seconds / (own + besides),
        )


def single() -> None:
    print_header("one run", "ms", "PySwarms / ours", "PySwarms / numpy alone")
    for name, hidden in (("henon", 10), ("iris", 8), ("wine", 10)):
        data = built_in(name)
        runs = [Run(resolve(data, [{"hidden": hidden, "encoding": "single", "iterations": 5 if QUICK else 2000}]), 0)]
        own, plain, peer = (min(time(data, runs) for _ in range(3)) for time in (ours, numpy_alone, pyswarms))
        print_row(name, own, peer / own, peer / plain)


def evaluation_microseconds(data: Dataset, runs: Sequence[Run]) -> float:
    outcomes = []
    spent = cpu_ms(lambda: outcomes.extend(train(data, runs)), 1)
    return 1000 * spent / sum(outcome.evaluations for outcome in outcomes)


def methods() -> None:
    print_header(
        "method",
        *(f"{size}: {what}" for size in ("200 × 6", "3,000 × 20") for what in ("µs", "/ floor", "estimate / ours")),
    )
    sets = made_up(200, 6, 5), made_up(3000, 20, 5)
    for name, params in METHODS.items():
        cells = []
        for data in sets:
            runs = runs_of(data, 0.5, 1 if QUICK else 16, **{"encoding": "single"} | params)
            each = min(evaluation_microseconds(data, runs) for _ in range(ROUNDS))
            settings = runs[0].settings
            estimate = 1e6 * cost.estimate(problem_for(data, settings)).seconds / settings["evaluations"]
            cells += [each, each / 1e6 / floors.evaluation_seconds(data, settings), estimate / each]
        print_row(name, *cells)


def gde(epochs: int = 3 if QUICK else 300, members: int = 7) -> None:
    """scikit-learn gets the same networks and float32 patterns, and records only its training loss."""
    from sklearn.neural_network import MLPRegressor

    print_header("GDE, µs per epoch of 7 networks", "20 seeds", "scikit-learn", "ratio")
    params = {"algorithm": "backprop", "activation": "linear", "output_activation": "sigmoid", "encoding": "single"}
    for name in ("wine", "servo", "wpbc", "friedman1", "random_patterns", "abalone"):
        data = built_in(name)
        settings = resolve(data, [params, {"hidden": 8, "ensemble_size": members, "iterations": epochs}])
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
    for part in ARGUMENTS or ["shapes", "single", "methods", "gde"]:
        {"shapes": shapes, "single": single, "methods": methods, "gde": gde}[part]()
