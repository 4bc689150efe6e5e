"""Benchmark functions, and the baselines against their reference libraries."""

import math

import ioh
import numpy as np
import pytest
import references
from hypothesis import given
from hypothesis import strategies as st
from references import iterations_to, ours, runs_on

from swarmsweep import check_method
from swarmsweep.study.file import from_mapping
from swarmsweep.trainer import OPTIMISERS
from swarmsweep.trainer.optimiser import Run
from swarmsweep.trainer.problems.function import problem
from swarmsweep.trainer.problems.function.classic import CLASSIC
from swarmsweep.trainer.training import Training, train


def levy(x):
    w = 1 + (x - 1) / 4
    inner = sum((w[:-1] - 1) ** 2 * (1 + 10 * np.sin(np.pi * w[:-1] + 1) ** 2))
    return np.sin(np.pi * w[0]) ** 2 + inner + (w[-1] - 1) ** 2 * (1 + np.sin(2 * np.pi * w[-1]) ** 2)


def ackley(x):
    return -20 * np.exp(-0.2 * np.sqrt(np.mean(x**2))) - np.exp(np.mean(np.cos(2 * np.pi * x))) + 20 + math.e


PLACES = np.arange(1, 6)
TEXTBOOK = {  # in five dimensions, with the place of the minimum
    "sphere": (lambda x: sum(x**2), 0),
    "ellipsoid": (lambda x: sum(1e6 ** ((PLACES - 1) / 4) * x**2), 0),
    "schwefel_1_2": (lambda x: sum(sum(x[:i]) ** 2 for i in PLACES), 0),
    "schwefel_2_21": (lambda x: max(abs(x)), 0),
    "schwefel_2_22": (lambda x: sum(abs(x)) + math.prod(abs(x)), 0),
    "rosenbrock": (lambda x: sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2), 1),
    "zakharov": (lambda x: sum(x**2) + sum(0.5 * PLACES * x) ** 2 + sum(0.5 * PLACES * x) ** 4, 0),
    "rastrigin": (lambda x: sum(x**2 - 10 * np.cos(2 * np.pi * x) + 10), 0),
    "ackley": (ackley, 0),
    "griewank": (lambda x: sum(x**2) / 4000 - math.prod(np.cos(x / np.sqrt(PLACES))) + 1, 0),
    "schwefel": (lambda x: 418.9828872724338 * 5 - sum(x * np.sin(np.sqrt(abs(x)))), 420.9687463599820),
    "levy": (levy, 1),
    "salomon": (lambda x: 1 - np.cos(2 * np.pi * np.linalg.norm(x)) + 0.1 * np.linalg.norm(x), 0),
}


@pytest.mark.parametrize("name", TEXTBOOK)
@given(shares=st.lists(st.floats(0, 1), min_size=5, max_size=5))
def test_a_classic_function_equals_its_textbook_form(name, shares):
    (formula, minimum), (function, low, high, _) = TEXTBOOK[name], CLASSIC[name]
    x = low + np.array(shares) * (high - low)
    assert function(x[None, None])[0, 0] == pytest.approx(formula(x), rel=1e-9, abs=1e-9)
    assert abs(function(np.full(5, float(minimum)))) < 1e-12


def cell_of(function, **params):
    study = from_mapping({"functions": [function], "params": params}, "", "s")
    return study.datasets[function].data, next(study.cells()).settings


@pytest.mark.parametrize("seed", [0, 7])
def test_a_bbob_run_is_the_instance_of_its_seed_less_the_optimum(seed):
    data, settings = cell_of("bbob:8", dimensions=5, iterations=30)
    (outcome,), instance = train(data, [Run(settings, seed)]), ioh.get_problem(8, seed + 1, 5)
    assert outcome.measures["e_t"] == instance(outcome.weights[0]) - instance.optimum.y
    assert outcome.traces["e_t"][-1] == np.float32(outcome.measures["e_t"])


@pytest.mark.parametrize("name", ["rastrigin", "ackley", "bbob:1"])
def test_small_errors_are_resolved(name):
    data, settings = cell_of(name, dimensions=2, iterations=600, algorithm="differential_evolution")
    trace = train(data, [Run(settings, 0)])[0].traces["e_t"]
    assert ((trace > 0) & (trace < 1e-11)).any()
    assert 0 <= trace[-1] < 1e-12


@pytest.mark.parametrize("algorithm", OPTIMISERS)
@pytest.mark.parametrize("handling", ["clip", "reject"])
def test_no_point_beyond_the_bounds_is_evaluated_and_each_is_counted(algorithm, handling, monkeypatch):
    seen = []

    def slope(x):
        seen.append(x.reshape(-1, 4).copy())
        return x.sum(axis=-1) + 400

    monkeypatch.setitem(problem.CLASSIC, "sphere", CLASSIC["sphere"]._replace(function=slope))
    data, settings = cell_of("sphere", dimensions=4, evaluations=3000, algorithm=algorithm, bound_handling=handling)
    (outcome,), points = train(data, [Run(settings, 0)]), np.vstack(seen)
    assert abs(points).max() <= 100 >= abs(outcome.weights).max()
    assert outcome.measures["e_t"] == pytest.approx(outcome.weights.sum(axis=1).min() + 400)
    assert outcome.evaluations == pytest.approx(3000, rel=0.04)
    assert settings.ensemble_size > 1 or len(points) == pytest.approx(outcome.evaluations, abs=10)


@pytest.mark.parametrize("algorithm", ["differential_evolution", "cma_es", "adam", "random_search"])
def test_a_baseline_repeats_ignores_its_group_and_resumes(algorithm):
    check_method(algorithm=algorithm)
    data, settings = cell_of("rastrigin", dimensions=6, iterations=80, algorithm=algorithm)
    first, second = Training(data, [Run(settings, seed) for seed in range(3)]), Training(data, [Run(settings, 2)])
    first.advance(lambda: first.iteration == 33)
    second.restore(0, first.save(2))
    second.advance()
    assert second.outcomes[0].differences(train(data, [Run(settings, 2)])[0]) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("algorithm", "reference", "name", "target", "params"),
    [
        ("differential_evolution", "scipy", "sphere", 1e-8, {"dimensions": 10, "swarm_size": 50, "iterations": 500}),
        ("cma_es", "pycma", "ellipsoid", 1e-8, {"dimensions": 10, "iterations": 300}),
        ("cma_es", "pycma", "sphere", 1e-3, {"dimensions": 120, "iterations": 700}),
        ("adam", "scikit_learn", "iris", 0.05, {"output_activation": "linear", "iterations": 1500}),
    ],
)
def test_a_baseline_needs_as_many_evaluations_as_its_reference(algorithm, reference, name, target, params):
    data, runs = runs_on(name, 5, algorithm=algorithm, **params)
    theirs = np.array([getattr(references, reference)(data, run) for run in runs])
    assert 0.8 < iterations_to(target, ours(data, runs)) / iterations_to(target, theirs) < 1.25
