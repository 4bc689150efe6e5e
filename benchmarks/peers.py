"""The same training in PySwarms and in JAX, each with all three traces, written for speed."""

import logging
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from swarmsweep.core.arrays import Array
from swarmsweep.trainer.optimiser import Run
from swarmsweep.trainer.optimisers.topology import neighbours
from swarmsweep.trainer.problems.network.architecture import Network
from swarmsweep.trainer.problems.network.data import Samples, Split, network_for
from swarmsweep.trainer.problems.network.dataset import Dataset

os.environ["LOG_CFG"] = str(Path(__file__).with_name("pyswarms_logging.yaml"))


def _with_bias(patterns: Samples) -> Array:
    return np.vstack([patterns.inputs.T, -np.ones(len(patterns.inputs))])


def starting_swarm(network: Network, run: Run, split: Split) -> Array:
    return network.starting_positions(run.stream("start"), run.settings.swarm_size, None, split.largest_target)


def _first_layer(network: Network) -> int:
    return network.sizes[1] * (network.sizes[0] + 1)


def _swarm_objective(network: Network, patterns: Samples, particles: int) -> Callable[[Array], Array]:
    """One matmul for the whole swarm and a sigmoid in place, in PySwarms' own float64."""
    negated, targets = -_with_bias(patterns), patterns.targets.T
    hidden = np.empty((particles * network.sizes[1], negated.shape[1]))

    def errors(positions: Array) -> Array:
        first = positions[:, : _first_layer(network)].reshape(len(hidden), -1)
        second = positions[:, _first_layer(network) :].reshape(particles, network.outputs, -1)
        np.exp(np.matmul(first, negated, out=hidden), out=hidden)
        np.reciprocal(np.add(hidden, 1, out=hidden), out=hidden)
        net = second[..., :-1] @ hidden.reshape(particles, network.sizes[1], -1) - second[..., -1:]
        return np.mean(np.square(1 / (1 + np.exp(-net)) - targets), axis=(1, 2))

    return errors


def pyswarms_run(data: Dataset, run: Run) -> Array:
    """Traces (3, iterations) of one run."""
    from pyswarms.single import LocalBestPSO

    logging.disable()
    settings = run.settings
    network, split = network_for(data, settings), Split(data, settings, run.seed)
    train = _swarm_objective(network, split.train, settings["swarm_size"])
    generalise = _swarm_objective(network, split.generalisation, 1)
    rows = [(np.inf, np.inf, 0.0)]

    def objective(positions: Array) -> Array:
        errors = train(positions)
        e_t, e_g, _ = rows[-1]
        if errors[best := errors.argmin()] < e_t:
            e_t, e_g = errors[best], generalise(positions[best : best + 1])[0]
        rows.append((e_t, e_g, np.linalg.norm(positions - positions.mean(axis=0), axis=1).mean()))
        return errors

    options = {"w": settings["inertia"], "c1": settings["c1"], "c2": settings["c2"], "k": 5, "p": 2}
    clamp = settings["v_max"] and (-settings["v_max"], settings["v_max"])
    np.random.seed(run.seed)
    swarm = LocalBestPSO(
        settings["swarm_size"],
        network.dimensions,
        options,
        velocity_clamp=clamp,
        init_pos=starting_swarm(network, run, split),
        static=True,
    )
    swarm.swarm.velocity[:] = 0
    with np.errstate(all="ignore"):
        swarm.optimize(objective, settings["iterations"], verbose=False)
    return np.array(rows[1:]).T * [[split.error_units[0]], [split.error_units[0]], [1]]


def jax_runs(data: Dataset, runs: Sequence[Run]) -> Callable[[], Array]:
    """Compile float32 runs with jit, scan and vmap. The call that is returned gives (runs, 3, iterations)."""
    import jax
    import jax.numpy as jnp

    settings = runs[0].settings
    network = network_for(data, settings)
    table = neighbours(settings, settings["swarm_size"])

    def sigmoid(net: Any) -> Any:
        return 0.5 + 0.5 * jnp.tanh(0.5 * net)  # XLA's tanh is faster than its logistic

    def errors(positions: Any, inputs: Any, targets: Any) -> Any:
        count = len(positions)
        first = positions[:, : _first_layer(network)].reshape(count * network.sizes[1], -1)
        second = positions[:, _first_layer(network) :].reshape(count, network.outputs, -1)
        hidden = sigmoid(first @ inputs).reshape(count, network.sizes[1], -1)
        return jnp.mean((sigmoid(second[..., :-1] @ hidden - second[..., -1:]) - targets) ** 2, axis=(1, 2))

    def one_run(key: Any, start: Any, controls: Any, train: Any, held_out: Any) -> Any:
        inertia, c1, c2, v_max = controls

        def step(state: Any, key: Any) -> Any:
            x, v, bests, best_errors = state
            current = errors(x, *train)
            better = current < best_errors
            bests, best_errors = jnp.where(better[:, None], x, bests), jnp.where(better, current, best_errors)
            e_g = errors(bests[best_errors.argmin()][None], *held_out)[0]
            row = jnp.stack([best_errors.min(), e_g, jnp.linalg.norm(x - x.mean(axis=0), axis=1).mean()])
            guides = jnp.take_along_axis(table, best_errors[table].argmin(axis=1)[:, None], axis=1)[:, 0]
            r1, r2 = jax.random.uniform(key, (2, *x.shape))
            v = jnp.clip(inertia * v + c1 * r1 * (bests - x) + c2 * r2 * (bests[guides] - x), -v_max, v_max)
            return (x + v, v, bests, best_errors), row

        first = (start, jnp.zeros_like(start), start, jnp.full(len(start), jnp.inf))
        return jax.lax.scan(step, first, jax.random.split(key, settings["iterations"]))[1].T

    def stack(rows: Any) -> Any:
        return jnp.asarray(np.array(list(rows), np.float32))

    def patterns(parts: Sequence[Samples]) -> Any:
        return stack(map(_with_bias, parts)), stack(part.targets.T for part in parts)

    splits = [Split(data, settings, run.seed) for run in runs]
    one_seed = len({run.seed for run in runs}) == 1  # then JAX too draws its numbers only once
    arguments = (
        jax.random.key(0) if one_seed else jax.random.split(jax.random.key(0), len(runs)),
        stack(starting_swarm(network, *each) for each in zip(runs, splits, strict=True)),
        stack([s["inertia"], s["c1"], s["c2"], s["v_max"] or np.inf] for s, *_ in runs),
        patterns([split.train for split in splits]),
        patterns([split.generalisation for split in splits]),
    )
    compiled = jax.jit(jax.vmap(one_run, (None if one_seed else 0, 0, 0, 0, 0))).lower(*arguments).compile()
    units = np.array([[[split.error_units[0]], [split.error_units[0]], [1]] for split in splits])
    return lambda: np.asarray(compiled(*arguments)) * units
