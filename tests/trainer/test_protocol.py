"""Splits, losses, layers and scores, held against their definitions and against scikit-learn."""

from dataclasses import replace

import numpy as np
import pytest
from harness import settings_for
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.model_selection import TimeSeriesSplit

from swarmsweep import Loss, Parameter, Penalty, Pso, SwarmsweepError, check_method, takes
from swarmsweep.datasets.built_in import BUILT_IN, DOWNLOADED, built_in
from swarmsweep.db.columns import SCORES
from swarmsweep.study import identity, plugins
from swarmsweep.study.resolve import resolve
from swarmsweep.trainer.model import Model
from swarmsweep.trainer.optimiser import Run
from swarmsweep.trainer.problem import problem_for
from swarmsweep.trainer.problems.network.coding import codebook
from swarmsweep.trainer.problems.network.dataset import Dataset, numbered_as_they_appear
from swarmsweep.trainer.problems.network.losses import CROSS_ENTROPY
from swarmsweep.trainer.problems.network.splits import halves, split_rows
from swarmsweep.trainer.training import train


def table(seed, rows, task="classification", **more):
    source = np.random.default_rng(seed)
    classes = source.choice(3, (rows, 1), p=[0.7, 0.2, 0.1]).astype(float)
    return Dataset(task, source.random((rows, 2)), classes, (), (), "abc" * (task == "classification"), **more)


def trained(name, seeds=1, **params):
    return train(built_in(name), [Run(settings_for(name, **params), seed) for seed in range(seeds)])


@given(st.integers(0, 99), st.integers(30, 200), st.integers(2, 10), st.sampled_from([0, 0.25]))
def test_folds_test_each_row_once_and_share_out_each_class(seed, rows, folds, validation):
    data = table(seed, rows)
    settings = resolve(data, [{"folds": folds, "validation_fraction": validation}])
    parts = [split_rows(data, settings, seed, fold) for fold in range(folds)]
    assert all(sorted(np.concatenate(each)) == list(range(rows)) for each in parts)
    assert sorted(np.concatenate([each[2] for each in parts])) == list(range(rows))
    counts = [np.bincount(data.targets[each[2], 0].astype(int), minlength=3) for each in parts]
    assert np.ptp(counts, axis=0).max() <= 1
    assert set(split_rows(data, settings, seed + 1, 0)[2]) != set(parts[0][2])


@given(st.integers(0, 99), st.integers(30, 200), st.floats(0.3, 0.9))
def test_a_stratified_split_holds_out_each_class_in_proportion(seed, rows, share):
    data = table(seed, rows)
    held_out = split_rows(data, resolve(data, [{"split": "stratified", "train_fraction": share}]), seed, 0)[2]
    assert len(held_out) == rows - round(rows * share)
    whole, part = (np.bincount(data.targets[each, 0].astype(int), minlength=3) for each in (slice(None), held_out))
    assert abs(part - whole * len(held_out) / rows).max() < 1


@pytest.mark.parametrize(("rows", "folds"), [(50, 4), (53, 7)])
def test_a_series_is_forward_chained_as_scikit_learn_does_it(rows, folds):
    data = table(0, rows, "series")
    for fold, expected in enumerate(TimeSeriesSplit(folds).split(data.inputs)):
        train_rows, _, held_out = split_rows(data, resolve(data, [{"folds": folds}]), 5, fold)
        assert (train_rows.tolist(), held_out.tolist()) == tuple(each.tolist() for each in expected)


@given(st.integers(0, 99), st.sampled_from(["shuffled", "stratified"]), st.sampled_from([None, 3]))
def test_neither_a_group_nor_the_copies_of_a_row_are_parted(seed, split, folds):
    groups = numbered_as_they_appear(np.random.default_rng(seed).integers(0, 60, 120))
    data = table(seed, 120, groups=groups)
    data.inputs[100:110], data.targets[100:110] = data.inputs[:10], data.targets[:10]
    settings = resolve(data, [{"split": split, "folds": folds, "copies": "together", "validation_fraction": 0.2}])
    train_rows, validation, held_out = split_rows(data, settings, seed, 0)
    side = np.full(120, -1)
    for number, rows in enumerate(
        [train_rows, validation, *(held_out[h] for h in halves(held_out, data.groups_with_copies))]
    ):
        side[rows] = number
    assert set(side) == {0, 1, 2, 3}
    assert all(len(set(side[groups == group])) == 1 for group in groups)
    assert side[100:110].tolist() == side[:10].tolist()


def test_folds_of_one_seed_start_apart_and_ignore_their_batch():
    runs = [Run(settings_for("wine", folds=4, iterations=30), seed, fold) for seed in range(2) for fold in range(4)]
    together = train(built_in("wine"), runs)
    assert all(not train(built_in("wine"), [run])[0].differences(o) for run, o in zip(runs, together, strict=True))
    assert len({run.stream("start").random() for run in runs}) == 8


@pytest.mark.parametrize(
    ("name", "params"),
    [
        *(("glass", {"split": "stratified", "encoding": each}) for each in ("one_hot", "single", "binary")),
        *((name, {"loss": "cross_entropy", "hidden": [5, 3]}) for name in ("wine", "diabetes")),
        ("diabetes", {}),
        ("iris", {"ensemble_size": 3}),
        ("servo", {}),
    ],
)
def test_scores_equal_scikit_learns(name, params):
    data, settings = built_in(name), settings_for(name, iterations=60, **params)
    (outcome,), rows = train(data, [Run(settings, 0)]), split_rows(data, settings, 0, 0)[2]
    model = Model(settings, outcome.model, outcome.weights, len(data.classes))
    actual, predicted = data.targets[rows, 0], model.predict(data.inputs[rows])
    if data.classes:
        chances = model.probabilities(data.inputs[rows])
        assert "ensemble_size" in params or (chances.argmax(axis=1) == predicted).all()
        expected = {
            "accuracy": metrics.accuracy_score(actual, predicted),
            "balanced_accuracy": metrics.balanced_accuracy_score(actual, predicted),
            "f1": metrics.f1_score(actual, predicted, average="macro"),
            "auc": metrics.roc_auc_score(
                actual, chances[:, 1] if len(data.classes) == 2 else chances, multi_class="ovr"
            ),
            "log_loss": metrics.log_loss(actual, chances),
        }
    else:
        expected = {
            "rmse": metrics.root_mean_squared_error(actual, predicted),
            "mae": metrics.mean_absolute_error(actual, predicted),
            "r2": metrics.r2_score(actual, predicted),
        }
    assert {name: outcome.measures[name] for name in SCORES if outcome.measures[name] is not None} == pytest.approx(
        expected, rel=1e-9
    )


@pytest.mark.parametrize("name", ["wine", "diabetes"])
@pytest.mark.parametrize("activation", ["sigmoid", "linear", "relu"])
@pytest.mark.parametrize("spread", [0.5, 1.2])
def test_cross_entropy_is_the_log_loss_and_has_its_gradient(name, activation, spread):
    data = built_in(name)
    settings = settings_for(name, loss="cross_entropy", activation=activation, hidden=[3, 2], precision="float64")
    objective = (problem := problem_for(data, settings)).objective([Run(settings, 0)], None)
    position = np.random.default_rng(0).uniform(-spread, spread, problem.dimensions)
    split = objective._splits[0]

    def plain(weights):
        values = split.train.inputs
        for number, layer in enumerate(problem.network.layers(weights[None, None])):
            values = values @ layer[0, 0, :, :-1].T - layer[0, 0, :, -1]
            if number < 2:
                values = {"sigmoid": 0.5 + np.tanh(values / 2) / 2, "linear": values, "relu": values.clip(0)}[
                    activation
                ]
        nets = values if values.shape[1] > 1 else np.hstack([0 * values, values])
        true = nets[np.arange(len(nets)), data.targets[split.train.rows, 0].astype(int)]
        return np.mean(np.logaddexp.reduce(nets, axis=1) - true)

    gradients = np.empty((1, 1, len(position)))
    assert objective.evaluate(position[None, None], gradients).item() == pytest.approx(plain(position))
    assert objective.evaluate(np.array([[position] * 2]))[0, 1] == pytest.approx(plain(position))
    slopes = [(plain(position + step) - plain(position - step)) / 2e-6 for step in 1e-6 * np.eye(len(position))]
    np.testing.assert_allclose(gradients[0, 0], slopes, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("classes", [2, 4])
def test_cross_entropy_is_exact_for_huge_net_inputs_and_a_sample_costs_at_most_60(classes):
    targets = CROSS_ENTROPY.prepared(codebook(classes, "one_hot")[[1, 1]].T).astype(np.float32)
    nets = np.array([[5000, -5000]] if classes == 2 else [[900, 0], [1000, 0], [-999, 1e4], [0, 0]], np.float32)
    totals = [CROSS_ENTROPY.total(nets[None, None].copy(), targets[None, None], used).item() for used in (1, 2)]
    assert totals == pytest.approx([0, 60])


@pytest.mark.parametrize("algorithm", ["pso", "backprop"])
def test_cross_entropy_keeps_the_platforms_promises(algorithm):
    check_method(algorithm=algorithm, loss="cross_entropy", hidden=[4, 2], measures=["error_rate"])


@pytest.mark.parametrize("algorithm", ["pso", "backprop"])
def test_a_users_loss_and_penalty_can_restate_the_built_in_ones(register, algorithm):
    square = Loss(lambda outputs, targets: (outputs - targets) ** 2, lambda outputs, targets: 2 * (outputs - targets))
    strength = (Parameter("strength", float, 0.0),)
    ridge = Penalty(lambda w, strength: strength / 2 * (w**2).sum(-1), lambda w, strength: strength * w, strength)
    register("loss", {"square": plugins.validated("loss", "square", square)})
    register("penalty", {"ridge": plugins.validated("penalty", "ridge", ridge)})
    common = {"algorithm": algorithm, "iterations": 30, "precision": "float64"}
    (own,) = trained("iris", loss="square", penalty="ridge", strength=0.01, **common)
    np.testing.assert_allclose(own.weights, trained("iris", weight_decay=0.01, **common)[0].weights, rtol=1e-6)


def test_a_plain_function_is_a_loss_without_a_gradient_and_must_keep_its_shape(register):
    power = takes(Parameter("power", float, 1.0))(lambda outputs, targets, power: abs(outputs - targets) ** power)
    summed = plugins.validated("loss", "summed", lambda outputs, targets: (outputs - targets).sum())
    register("loss", {"minkowski": plugins.validated("loss", "minkowski", power), "summed": summed})
    check_method(loss="minkowski", power=1.5)
    with pytest.raises(SwarmsweepError, match="which the loss minkowski cannot give"):
        settings_for("iris", loss="minkowski", algorithm="backprop")
    with pytest.raises(SwarmsweepError, match="A Loss gave the shape"):
        check_method(loss="summed")


def test_layers_of_one_width_are_the_same_runs_however_they_are_written():
    listed, counted = settings_for("iris", hidden=[8, 8]), settings_for("iris", hidden=8, hidden_layers=2)
    assert identity.setup_id("d", listed) == identity.setup_id("d", counted)
    assert trained("iris", hidden=[8, 4], iterations=2)[0].model["layers"] == (4, 8, 4, 3)


@pytest.mark.parametrize("members", [1, 3])
def test_the_traced_error_rate_is_that_of_a_shorter_run(members):
    trace = trained("glass", iterations=70, ensemble_size=members, measures="error_rate")[0].traces["error_rate"]
    for end in (1, 26, 70):
        assert trace[end - 1] == pytest.approx(
            trained("glass", iterations=end, ensemble_size=members)[0].measures["error_rate"]
        )


def mean_predictor(data):
    targets = codebook(len(data.classes), "one_hot")[data.targets[:, 0].astype(int)] if data.classes else data.targets
    return targets.var(axis=0).mean()


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in BUILT_IN if name not in DOWNLOADED])
def test_back_propagation_learns_by_default(name):
    iterations = 5000 if name == "logistic" else 2500  # it has a long plateau
    for activation in ("sigmoid", "tanh", "linear", "relu"):
        (outcome,) = trained(name, algorithm="backprop", activation=activation, iterations=iterations)
        unlearnable = (name, activation) == ("logistic", "linear")  # its values are uncorrelated with the next
        assert not outcome.overflowed
        assert outcome.measures["e_t"] < (1.05 if unlearnable else 0.85) * mean_predictor(built_in(name))


def test_early_stopping_beats_the_mean_predictor_by_default():
    outcomes = trained("servo", 6, stop="generalisation_loss")
    assert max(each.measures["e_g"] for each in outcomes) < 0.6 * mean_predictor(built_in("servo"))


@pytest.mark.parametrize(("activation", "rate"), [("linear", 0.001), ("tanh", 1.0), ("sigmoid", 100.0)])
def test_a_diverged_descent_is_flagged_although_its_best_is_finite(activation, rate):
    (outcome,) = trained("wdbc", algorithm="backprop", activation=activation, rate=rate, iterations=200)
    assert (outcome.overflowed, bool(np.isfinite(outcome.measures["e_g"]))) == (True, True)


class Greedy(Pso):
    def ask(self):
        return super().ask().repeat(2, axis=1)

    def tell(self, errors):
        return super().tell(errors[:, ::2])


class ReadsShared(Pso):
    def __init__(self, group, start):
        super().__init__(group, start * group.shared("inertia"))


class ReadsTheFirstRun(Pso):
    def __init__(self, group, start):
        super().__init__(group, start * group.settings["inertia"])


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        (Greedy, "would overspend"),
        (ReadsShared, "read it with `group.each`"),
        (ReadsTheFirstRun, "depends on the others"),
    ],
)
def test_check_method_finds_an_unfair_or_batch_dependent_optimiser(register, kind, message):
    register("optimiser", {"mine": kind})
    with pytest.raises(SwarmsweepError, match=message):
        check_method(algorithm="mine")


@pytest.mark.parametrize(
    ("name", "params", "message"),
    [
        ("servo", {"loss": "cross_entropy"}, "needs classes"),
        ("iris", {"loss": "cross_entropy", "encoding": "single"}, "needs encoding = one_hot"),
        ("iris", {"folds": 151}, "folds = 151 .* leave a part of iris empty"),
        ("iris", {"hidden": [4, 2], "hidden_layers": 3}, "lists 2 layers"),
        ("iris", {"hidden": [4, 0]}, "at least 1"),
        ("iris", {"hidden": [4, 2], "activation": "product"}, "one hidden layer only"),
        ("iris", {"penalty": "lasso"}, "unknown value"),
    ],
)
def test_a_protocol_that_cannot_work_is_refused(name, params, message):
    with pytest.raises(SwarmsweepError, match=message):
        settings_for(name, **params)


def test_a_test_file_and_groups_are_part_of_a_data_sets_identity():
    data = table(0, 30)
    others = replace(data, test_rows=5), replace(data, groups=np.arange(30) // 2)
    assert len(set(map(identity.dataset_id, (data, *others)))) == 3
