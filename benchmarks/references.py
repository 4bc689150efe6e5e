"""The baselines as their reference libraries compute them. Each gives the best error after each iteration."""

import logging
import warnings
from collections.abc import Callable

import numpy as np
import peers

from swarmsweep.core.arrays import Array
from swarmsweep.study.file import from_mapping
from swarmsweep.trainer.optimiser import Run
from swarmsweep.trainer.problem import ProblemData
from swarmsweep.trainer.problems.function.classic import CLASSIC
from swarmsweep.trainer.problems.function.problem import Function
from swarmsweep.trainer.problems.network.data import Split, network_for
from swarmsweep.trainer.problems.network.dataset import Dataset
from swarmsweep.trainer.training import train

# As a user would write them. Ours make many more numpy calls, which pays only for several runs at once.
PLAIN: dict[str, Callable[[Array], Array]] = {
    "rastrigin": lambda x: (x**2 + 10 - 10 * np.cos(2 * np.pi * x)).sum(axis=-1),
    "ackley": lambda x: (
        20 + np.e - 20 * np.exp(-0.2 * np.sqrt((x**2).mean(axis=-1))) - np.exp(np.cos(2 * np.pi * x).mean(axis=-1))
    ),
    "griewank": lambda x: (
        1 + (x**2).sum(axis=-1) / 4000 - np.cos(x / np.sqrt(1 + np.arange(x.shape[-1]))).prod(axis=-1)
    ),
}


def runs_on(name: str, seeds: int, **params: object) -> tuple[ProblemData, list[Run]]:
    study = from_mapping({"functions" if name in CLASSIC else "datasets": [name], "params": params}, "", "s")
    return study.datasets[name].data, [Run(next(study.cells()).settings, seed) for seed in range(seeds)]


def ours(data: ProblemData, runs: list[Run]) -> Array:
    return np.array([outcome.traces["e_t"] for outcome in train(data, runs)])


def _recording(data: Function, lowest: list[float]) -> Callable[[Array], Array]:
    function = PLAIN.get(name := str(data.built_in), CLASSIC[name].function)

    def cost(points: Array) -> Array:
        lowest.append((values := function(points)).min())
        return values

    return cost


def _start(data: Function, run: Run) -> Array:
    shape = run.settings.swarm_size, run.settings["dimensions"]
    return np.random.default_rng(run.seed).uniform(*data.bounds[0], shape)


def pyswarms(data: Function, run: Run) -> Array:
    """A ring of five, as ours, and clipped at the bounds."""
    from pyswarms.single import LocalBestPSO

    logging.disable()
    settings, lowest, start = run.settings, list[float](), _start(data, run)
    options = {"w": settings["inertia"], "c1": settings["c1"], "c2": settings["c2"], "k": 5, "p": 2}
    np.random.seed(run.seed)
    bounds = tuple(np.full(start.shape[1], end) for end in data.bounds[0])
    swarm = LocalBestPSO(*start.shape, options, bounds, "nearest", init_pos=start, static=True)
    swarm.optimize(_recording(data, lowest), settings.iterations, verbose=False)
    return np.minimum.accumulate(lowest)


def scipy(data: Function, run: Run) -> Array:
    from scipy.optimize import differential_evolution

    settings, lowest, start = run.settings, list[float](), _start(data, run)
    cost = _recording(data, lowest)
    own = {name: settings[name] for name in ("mutation", "recombination")}
    differential_evolution(
        lambda columns: cost(columns.T),
        data.bounds * start.shape[1],
        strategy="rand1bin",
        maxiter=settings.iterations - 1,
        init=start,
        rng=run.seed + 1000,
        **{"tol": 0, "atol": -1, "polish": False, "vectorized": True, "updating": "deferred", **own},
    )
    return np.minimum.accumulate(lowest)


def pycma(data: Function, run: Run) -> Array:
    """Without bounds, which would slow it down."""
    import cma

    settings, lowest, start = run.settings, list[float](), _start(data, run)
    options = {
        "popsize": settings.swarm_size,
        "seed": run.seed + 1,
        "verbose": -9,
        "CMA_diagonal": start.shape[1] > 100,
    }
    cost = _recording(data, lowest)
    with warnings.catch_warnings(action="ignore"):
        search = cma.CMAEvolutionStrategy(start[0], settings["initial_sigma"] * np.ptp(data.bounds), options)
        for _ in range(settings.iterations):
            search.tell(points := search.ask(), cost(np.array(points)).tolist())
    return np.minimum.accumulate(lowest)


def scikit_learn(data: Dataset, run: Run) -> Array:
    """The same network, rows and starting weights, in float32. Its outputs are linear."""
    from sklearn.neural_network import MLPRegressor

    settings = run.settings
    network, split = network_for(data, settings), Split(data, settings, run.seed)
    start, (inputs, hidden, outputs) = peers.starting_swarm(network, run, split)[0], network.sizes
    layers = iter(np.split(start, [hidden * (inputs + 1)]))

    class FromOurStart(MLPRegressor):
        def _init_coef(self, fan_in: int, fan_out: int, dtype: type) -> tuple[Array, Array]:
            weights = next(layers).reshape(fan_out, fan_in + 1).astype(dtype)
            return weights[:, :-1].T.copy(), -weights[:, -1]

    model = FromOurStart(
        hidden_layer_sizes=(hidden,),
        activation="logistic",
        batch_size=len(split.train.inputs),
        learning_rate_init=settings["rate"],
        **{"alpha": 0, "shuffle": False, "max_iter": settings.iterations, "n_iter_no_change": np.inf},
    )
    with warnings.catch_warnings(action="ignore"):
        targets = split.train.targets.astype(np.float32)
        model.fit(split.train.inputs.astype(np.float32), targets if outputs > 1 else targets[:, 0])
    return 2 * np.minimum.accumulate(model.loss_curve_) * split.error_units[0]


def iterations_to(target: float, traces: Array) -> float:
    """The median over runs; infinite for one that never gets there."""
    return float(np.median(np.where(traces[:, -1] <= target, (traces > target).sum(axis=1) + 1, np.inf)))
