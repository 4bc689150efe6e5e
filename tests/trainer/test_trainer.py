"""The tuned trainer against the plain oracle, and the promises that hold for every method."""

import dataclasses

import numpy as np
import oracle
import pytest
from harness import settings_for
from hypothesis import given
from hypothesis import strategies as st
from networks import assert_plain_forward_pass, networks, random_case

from swarmsweep.datasets.built_in import BUILT_IN, built_in
from swarmsweep.study.check_method import check_method
from swarmsweep.trainer import OPTIMISERS
from swarmsweep.trainer.optimiser import Run
from swarmsweep.trainer.optimisers.topology import neighbours
from swarmsweep.trainer.problems.network.activations import ACTIVATIONS
from swarmsweep.trainer.problems.network.data import Split, network_for
from swarmsweep.trainer.problems.network.inner_kernel import GradientKernel
from swarmsweep.trainer.problems.network.kernel import Kernel
from swarmsweep.trainer.streams import Uniforms, generator
from swarmsweep.trainer.training import Training, train

choose = st.sampled_from


@given(
    name=choose(["iris", "glass", "diabetes", "henon"]),
    seed=st.integers(0, 1000),
    params=st.fixed_dictionaries(
        {
            "algorithm": choose(["pso", "gcpso"]),
            "topology": choose(["lbest", "gbest", "von_neumann"]),
            "neighbourhood_size": st.integers(1, 7),
            "swarm_size": st.integers(1, 11),
            "hidden": st.integers(1, 6),
            "v_max": choose(["none", 0.1]),
            "encoding": choose(["one_hot", "single", "binary"]),
            "scale_on": choose(["train", "all"]),
            "generator": choose(["sfc64", "mt19937"]),
            "success_threshold": choose([1, 15]),
        }
    ),
)
def test_whole_runs_follow_the_oracle(name, seed, params):
    data, settings = built_in(name), settings_for(name, iterations=30, precision="float64", **params)
    (outcome,) = train(data, [Run(settings, seed)])
    for measure, expected in zip(("e_t", "e_g", "diversity"), oracle.train(data, settings, seed).T, strict=True):
        np.testing.assert_allclose(outcome.traces[measure], expected, rtol=1e-6, atol=1e-12)
        assert outcome.measures[measure] == pytest.approx(expected[-1], rel=1e-8, abs=1e-12)


@pytest.mark.parametrize("activation", ACTIVATIONS)
@given(networks, choose([1, 17, 203, 2100]), st.integers(1, 3), choose([1, 7]), choose(["float32", "float64"]))
def test_the_kernel_computes_the_plain_forward_pass(activation, params, patterns, outputs, count, dtype):
    assert_plain_forward_pass(random_case(params | {"activation": activation}, patterns, outputs, count), dtype)


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("patterns", "inputs"), [(1024, 3), (4500, 70)], ids=["widened rows", "panels"])
def test_the_layouts_for_large_data_compute_it_too(activation, dtype, patterns, inputs):
    assert_plain_forward_pass(random_case({"activation": activation, "hidden": 3}, patterns, 2, 7, inputs), dtype)


def test_gradients_hold_where_the_plain_kernel_uses_panels():
    _, network, parts, positions = random_case({"hidden": 2}, 4500, 1, 2, inputs=70)
    gradients, plain = np.empty_like(positions), Kernel(network, parts, 2, float)
    GradientKernel(network, parts, 2, float).errors_and_gradients(positions, gradients)
    step = 1e-7 * np.random.default_rng(0).normal(size=network.dimensions)
    np.testing.assert_allclose(
        2 * gradients @ step, plain.errors(positions + step) - plain.errors(positions - step), 1e-5
    )


@pytest.mark.parametrize("activation", [name for name, each in ACTIVATIONS.items() if each.derivative])
@given(networks, choose([5, 1100]), st.integers(1, 3))
def test_gradients_match_finite_differences(activation, params, patterns, outputs):
    _, network, parts, positions = random_case(params | {"activation": activation, "hidden": 3}, patterns, outputs, 2)
    gradients, plain = np.empty_like(positions), Kernel(network, parts, 2, float)
    errors = GradientKernel(network, parts, 2, float).errors_and_gradients(positions, gradients)
    np.testing.assert_allclose(errors, plain.errors(positions))
    for dimension, step in enumerate(1e-8 * np.eye(network.dimensions)):
        slope = (plain.errors(positions + step) - plain.errors(positions - step)) / 2e-8
        np.testing.assert_allclose(gradients[:, :, dimension], slope, atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", OPTIMISERS)
@pytest.mark.parametrize(
    "params",
    [
        {},
        {"precision": "float64", "generator": "mt19937", "ensemble_size": 3, "activation": "linear"},
        {"v_max": 1.0, "v_max_decay": 3.0, "c1_end": 0.5, "weight_bound": 2.0, "measures": ["saturation"]},
        {"stop": "generalisation_loss", "patience": 3, "weight_decay": 0.001, "hidden_layers": 2},
    ],
    ids=["plain", "ensemble", "scheduled", "stopping"],
)
def test_bits_depend_on_neither_the_batch_nor_interruptions(algorithm, params):
    check_method(algorithm=algorithm, **params)


@pytest.mark.parametrize("name", ["wdbc", "mackey_glass", "sunspots", "servo"])
def test_a_run_among_other_configurations_has_the_bits_that_it_has_alone(name):
    more = [
        {},
        {"v_max": 0.3, "inertia_end": 0.1},
        {"inertia": 900},
        {"weight_bound": 0.5},
        {"v_max": 1, "v_max_decay": 2},
    ]
    runs = [Run(settings_for(name, iterations=40, **params), seed) for seed in (0, 1) for params in more]
    for run, together in zip(runs, train(built_in(name), runs), strict=True):
        assert train(built_in(name), [run])[0].differences(together) == []


@given(
    st.lists(st.integers(1, 40), min_size=1, max_size=3), choose(["float32", "float64"]), choose(["sfc64", "mt19937"])
)
def test_blocks_of_random_numbers_are_the_generators_own(shape, dtype, kind):
    stream, plain = Uniforms([generator(1, "x", kind)], tuple(shape), dtype), generator(1, "x", kind)
    for _ in range(30):
        np.testing.assert_array_equal(stream.draw()[0], plain.random(shape, dtype))


def test_configurations_are_paired_by_seed():
    runs = [
        Run(settings_for("wine", iterations=1, **params), 4)
        for params in ({}, {"algorithm": "gcpso", "c1": 0.1, "topology": "gbest"})
    ]
    first, second = train(built_in("wine"), runs)
    assert first.differences(second) == []


@pytest.mark.parametrize("name", ["wine", "auto_mpg", "servo"])
def test_generalisation_patterns_never_reach_training(name):
    data, settings = (built_in(name), settings_for(name, iterations=50, stop="generalisation_loss", patience=20))
    rows = Split(data, settings, 0).generalisation.rows
    inputs, targets = data.inputs.copy(), data.targets.copy()
    inputs[rows] = np.where(data.categorical, 5, 1e4)  # a category that training never shows, and wild numbers
    targets[rows] = 0
    categories = [[*labels, "new"] if labels else () for labels in data.categories]
    spoilt = dataclasses.replace(data, inputs=inputs, targets=targets, categories=categories)
    (before,), (after,) = train(data, [Run(settings, 0)]), train(spoilt, [Run(settings, 0)])
    assert (before.weights.tobytes(), before.model) == (after.weights.tobytes(), after.model)
    assert before.measures["e_g"] != after.measures["e_g"]


def test_topologies_go_by_index():
    assert neighbours({"topology": "lbest", "neighbourhood_size": 5}, 25)[0].tolist() == [0, 1, 2, 23, 24]
    assert neighbours({"topology": "von_neumann"}, 25)[0].tolist() == [0, 1, 4, 5, 20]


def test_the_thesis_data_sets_have_the_sizes_of_its_table():
    sizes = {"glass": (214, 133), "iris": (150, 49), "diabetes": (768, 201), "wdbc": (569, 801), "wine": (178, 151)}
    sizes |= {
        "henon": (100, 41),
        "logistic": (981, 61),
        "mackey_glass": (981, 121),
        "sunspots": (305, 61),
        "ts5": (291, 61),
    }
    assert sizes.keys() <= BUILT_IN.keys()
    for name, size in sizes.items():
        data = built_in(name)
        assert (len(data.inputs), network_for(data, settings_for(name, encoding="single")).dimensions) == size


def test_the_generated_series_follow_their_equations():
    henon, logistic = built_in("henon"), built_in("logistic")
    np.testing.assert_allclose(
        henon.targets[:, 0], 1 + 0.3 * henon.inputs[:, 0] - 1.4 * henon.inputs[:, 1] ** 2, atol=1e-12
    )
    np.testing.assert_allclose(logistic.targets, 4 * logistic.inputs[:, 3:] * (1 - logistic.inputs[:, 3:]))
    z = built_in("mackey_glass").targets[:, 0]
    np.testing.assert_allclose(z[30:], 0.9 * z[29:-1] + 0.2 * z[:-30] / (1 + z[:-30] ** 10))


@pytest.mark.parametrize("algorithm", ["gcpso", "niche_pso"])
def test_runs_that_share_a_seed_resume_together(algorithm):
    data = built_in("henon")
    runs = [
        Run(settings_for("henon", algorithm=algorithm, iterations=60, c1=c1), seed) for seed in (0, 1) for c1 in (1, 2)
    ]
    first, second = Training(data, runs), Training(data, runs[:0:-1])
    first.advance(lambda: first.iteration == 31)
    for index in range(3):
        second.restore(index, first.save(3 - index))
    second.advance()
    for index, run in enumerate(runs[:0:-1]):
        assert second.outcomes[index].differences(train(data, [run])[0]) == []


def test_many_inputs_take_other_blocks_to_the_same_errors():
    settings, network, parts, positions = random_case({"hidden": 70}, 700, 2, 11, inputs=90)
    found = Kernel(network, parts, 11, float).errors(positions)
    for errors, part, swarm in zip(found, parts, positions, strict=True):
        outputs = np.array([oracle.forward(x, part.inputs, network.sizes, settings) for x in swarm])
        np.testing.assert_allclose(errors, np.mean((outputs - part.targets) ** 2, axis=(1, 2)))
