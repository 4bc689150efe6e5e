"""Each method, by the property that defines it."""

import numpy as np
import oracle
import pytest
from harness import settings_for

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.datasets.built_in import built_in
from swarmsweep.trainer import OPTIMISERS
from swarmsweep.trainer.optimiser import Group, Run
from swarmsweep.trainer.optimisers.controls import Controls
from swarmsweep.trainer.problems.network import answers
from swarmsweep.trainer.problems.network.data import Split, network_for
from swarmsweep.trainer.training import train


def trained(name="iris", seeds=1, **params):
    settings = settings_for(name, **{"iterations": 150} | params)
    return train(built_in(name), [Run(settings, seed) for seed in range(seeds)])


def optimiser(low, high, dimensions, seeds=1, **params):
    settings = settings_for("iris", **params)
    runs = [Run(settings, seed) for seed in range(seeds)]
    start = [run.stream("start").uniform(low, high, (settings["swarm_size"], dimensions)) for run in runs]
    return OPTIMISERS[settings["algorithm"]](Group(runs), np.array(start, settings["precision"]))


def steps(search, function, count):
    for _ in range(count):
        with np.errstate(all="ignore"):
            while not search.tell(function(search.ask()).astype(search.positions.dtype)):
                pass
        yield search


def sphere(x):
    return np.square(x - 0.5).sum(axis=2)


def test_schedules_follow_their_equations():
    params = {
        "inertia": 0.9,
        "inertia_end": 0.4,
        "c1": 2.5,
        "c1_end": 0.5,
        "c2": 0.5,
        "c2_end": 2.5,
        "v_max": 2,
        "v_max_decay": 3,
    }
    controls, v_max = Controls(Group([Run(settings_for("iris", iterations=50, **params), 0)])), 2.0
    for t in range(50):
        controls.advance(t)
        found = [each.item() for each in (controls.inertia, controls.c1, controls.c2, controls.v_max)]
        assert found == pytest.approx((0.5 * (50 - t) / 50 + 0.4, 2.5 - t / 25, 0.5 + t / 25, v_max), rel=1e-4)
        v_max *= 1 - (t / 50) ** 3


def test_a_decaying_clamp_limits_the_real_moves():
    moves = [
        abs(s.velocities).max() for s in steps(optimiser(-9, 9, 5, iterations=40, v_max=1, v_max_decay=1), sphere, 40)
    ]
    assert moves[1] == 1
    assert moves[-1] < 1e-10


def test_constriction_is_clercs_coefficient_on_the_whole_velocity():
    chi = 2 / abs(2 - 4.1 - np.sqrt(4.1**2 - 4 * 4.1))
    (constricted,) = trained(constriction=1, c1=2.05, c2=2.05, iterations=20, precision="float64")
    (plain,) = trained(
        inertia=float(chi), c1=float(chi * 2.05), c2=float(chi * 2.05), iterations=20, precision="float64"
    )
    np.testing.assert_allclose(constricted.weights, plain.weights, rtol=1e-8)
    with pytest.raises(SwarmsweepError, match=r"c1 = c2 = 2\.05"):
        trained(constriction=1)


@pytest.mark.parametrize("algorithm", ["pso", "backprop"])
def test_weight_decay_shrinks_weights_and_e_t_stays_the_plain_error(algorithm):
    (free,), (decayed,) = (trained(algorithm=algorithm, rate=0.05, weight_decay=each) for each in (0, 0.01))
    assert np.linalg.norm(decayed.weights) < np.linalg.norm(free.weights) / 2
    data, settings = built_in("iris"), settings_for("iris")
    split = Split(data, settings, 0)
    outputs = oracle.forward(decayed.weights[0].astype(float), split.train.inputs, (4, 8, 3), settings)
    plain = np.mean((outputs - split.train.targets) ** 2) / 0.8**2
    assert (decayed.measures["e_t"], decayed.traces["e_t"][-1]) == pytest.approx((plain, plain), rel=1e-5)


def first(condition, patience=1):
    return next((t for t in range(patience, len(condition) + 1) if condition[t - patience : t].all()), len(condition))


@pytest.mark.parametrize(
    ("params", "rule"),
    [
        ({"stop": "target_error", "target_error": 0.05}, lambda t: first(t["e_t"] <= 0.05)),
        ({"stop": "stagnation", "patience": 6}, lambda t: first(np.append(False, np.diff(t["e_t"]) == 0), 6)),
        (
            {"stop": "generalisation_loss", "patience": 1},
            lambda t: first(t["e_v"] > 1.05 * np.minimum.accumulate(t["e_v"])),
        ),
        (
            {"stop": "generalisation_loss", "patience": 30},
            lambda t: first(t["e_v"] > 1.05 * np.minimum.accumulate(t["e_v"]), 30),
        ),
    ],
)
def test_a_run_stops_at_the_first_iteration_at_which_its_rule_holds(params, rule):
    common = {"seeds": 8, "iterations": 400, "validation_fraction": 0.2}
    lengths = set()
    for whole, stopped in zip(trained(**common), trained(**common, **params), strict=True):
        end = rule(whole.traces)
        lengths.add(end)
        assert stopped.evaluations == 25 * end
        for name, trace in stopped.traces.items():
            np.testing.assert_array_equal(trace, whole.traces[name][:end])
            assert stopped.measures[name] == pytest.approx(trace[-1], rel=1e-4)
    assert len(lengths) > 2


def test_stopping_on_loss_takes_a_validation_split_by_itself():
    assert settings_for("iris", stop="generalisation_loss")["validation_fraction"] == 0.2
    with pytest.raises(SwarmsweepError, match="0 validate"):
        settings_for("iris", stop="generalisation_loss", validation_fraction=0)


def test_a_particle_beyond_the_weight_bound_loses_its_momentum_and_sets_no_best():
    strays = 0
    for swarm in steps(optimiser(-1, 1, 3, weight_bound=0.3), sphere, 80):
        beyond = (abs(swarm.positions) > np.float32(0.3)).any(axis=2)
        strays += beyond.sum()
        assert not swarm.velocities[beyond].any()
        assert abs(swarm.bests).max() <= np.float32(0.3)
    assert strays > 100
    assert swarm.best()[0] == pytest.approx(0.3, abs=0.02)


def test_cooperative_pso_varies_one_part_at_a_time_at_an_equal_count_of_evaluations():
    search, varied = optimiser(-1, 1, 10, algorithm="cooperative_pso", parts=3), []

    def watched(candidates):
        varied.append(np.flatnonzero((candidates != search.context[:, None]).any(axis=(0, 1))).tolist())
        return sphere(candidates)

    *_, search = steps(search, watched, 60)
    assert varied[:3] == [[0, 1, 2], [3, 4, 5], [6, 7, 8, 9]]
    assert search.best()[1] == pytest.approx(sphere(search.context[None])[0])
    assert search.best()[1] < 1e-4
    budgets = [settings_for("iris", algorithm=name, evaluations=1000) for name in ("pso", "cooperative_pso")]
    assert [train(built_in("iris"), [Run(each, 0)])[0].evaluations for each in budgets] == [1000, 1000]


@pytest.mark.parametrize(
    "params", [{"activation": a} for a in ("relu", "product", "adaptive", "tanh")] + [{"hidden_layers": 2}]
)
def test_each_kind_of_network_learns(params):
    assert (
        np.median([each.measures["train_error_rate"] for each in trained(seeds=5, iterations=400, v_max=1, **params)])
        < 0.1
    )


def test_saturation_is_the_share_of_hidden_outputs_near_an_asymptote():
    (outcome,), (plain,) = trained(measures=["saturation"]), trained()
    inputs = Split(built_in("iris"), settings_for("iris"), 0).train.inputs
    hidden = oracle.forward(outcome.weights[0, :40].astype(float), inputs, (4, 8), settings_for("iris"))
    assert outcome.measures["saturation"] == pytest.approx(np.mean((hidden < 0.05) | (hidden > 0.95)), abs=0.002)
    assert outcome.traces["saturation"][0] == 0 < outcome.measures["saturation"]
    assert outcome.weights.tobytes() == plain.weights.tobytes()
    assert "saturation" not in trained(measures="saturation", activation="linear")[0].traces


def test_backprop_steps_down_the_summed_gradient_with_momentum():
    data = built_in("henon")
    settings = settings_for(
        "henon", algorithm="backprop", rate=0.01, momentum=0.5, iterations=4, hidden=2, precision="float64"
    )
    split, network = Split(data, settings, 0), network_for(data, settings)

    def half_sum(x):
        return np.sum((oracle.forward(x, split.train.inputs, network.sizes, settings) - split.train.targets) ** 2) / 2

    (x,), step = network.starting_positions(Run(settings, 0).stream("start"), 1, None, 0.9), 0
    for _ in range(3):
        gradient = np.array([(half_sum(x + h) - half_sum(x - h)) / 2e-6 for h in 1e-6 * np.eye(len(x))])
        x = x + (step := 0.5 * step - 0.01 * gradient)
    (outcome,) = train(data, [Run(settings, 0)])
    np.testing.assert_allclose(outcome.weights[0], x, atol=1e-8)
    assert (outcome.measures["diversity"], outcome.evaluations) == (None, 4)
    with pytest.raises(SwarmsweepError, match="needs gradients"):
        settings_for("iris", algorithm="backprop", activation="adaptive")


PEAKS = {
    "sin6": (lambda x: -(np.sin(5 * np.pi * x[..., 0]) ** 6), 0, 1, [[0.1], [0.3], [0.5], [0.7], [0.9]]),
    "himmelblau": (
        lambda x: (x[..., 0] ** 2 + x[..., 1] - 11) ** 2 + (x[..., 0] + x[..., 1] ** 2 - 7) ** 2,
        *(-5, 5, [[3, 2], [-2.805118, 3.131312], [-3.779310, -3.283186], [3.584428, -1.848126]]),
    ),
}


def peaks_found(name, **params):
    function, low, high, peaks = PEAKS[name]
    search = optimiser(low, high, len(peaks[0]), seeds=30, algorithm="niche_pso", iterations=500, **params)
    *_, search = steps(search, lambda x: np.where(((x >= low) & (x <= high)).all(axis=2), function(x), np.inf), 500)
    gaps = np.linalg.norm(search.best()[0][:, :, None] - np.array(peaks), axis=3).min(axis=1)
    return (gaps < 0.005 * (high - low)).all(axis=1).sum(), search.niches


@pytest.mark.parametrize("name", PEAKS)
def test_niche_pso_finds_every_optimum(name):
    complete, niches = peaks_found(name)
    assert complete >= 27
    assert len(PEAKS[name][3]) <= np.median(niches) <= niches.max() <= 7


def test_brits_own_merge_rule_collapses_the_niches():
    assert 1 <= np.median(peaks_found("sin6", merge="unite", max_radius="none")[1]) < 5


def test_an_ensemble_is_independent_searches_that_answer_with_their_mean():
    (single,), (ensemble,) = trained("sunspots"), trained("sunspots", ensemble_size=4)
    assert ensemble.members[0]["e_g"] == pytest.approx(single.measures["e_g"], rel=1e-9)
    assert len({member["e_t"] for member in ensemble.members}) == 4
    assert ensemble.evaluations == 4 * single.evaluations
    # Krogh and Vedelsby: the members' mean error exceeds the ensemble's by their disagreement.
    average = np.mean([member["e_g"] for member in ensemble.members])
    assert ensemble.measures["e_g"] == pytest.approx(average - ensemble.measures["disagreement"])
    assert [ensemble.traces[name][-1] for name in ("e_t", "e_g")] == pytest.approx(
        [ensemble.measures[n] for n in ("e_t", "e_g")], rel=1e-4
    )


def test_the_majority_wins_and_a_tie_goes_to_the_class_nearest_the_mean():
    codes = np.array([[0.0], [1.0], [2.0]])
    outputs = np.array([[0.1, 0.4, np.nan], [0.2, 0.4, np.nan], [0.3, 2.4, np.nan], [9.0, 2.4, np.nan]])[:, :, None]
    assert answers.majority(outputs, codes).tolist() == [0, 2, -1]
