"""Numbers are right or flagged at every scale that we accept, and a limit bounds real memory."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import swarmsweep
from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.db.arrays import pack
from swarmsweep.study.resolve import resolve
from swarmsweep.trainer.limits import check_feasible, extra_bytes
from swarmsweep.trainer.optimiser import Run
from swarmsweep.trainer.problem import problem_for
from swarmsweep.trainer.problems.network import tiling
from swarmsweep.trainer.problems.network.data import network_for
from swarmsweep.trainer.problems.network.dataset import Dataset
from swarmsweep.trainer.training import Training, train


def table(inputs=1.0, targets=1.0):
    values = np.random.default_rng(0).random((40, 2))
    return pd.DataFrame({"a": inputs * values[:, 0], "b": values[:, 1], "y": targets * values.sum(axis=1) / 2})


def outcome_on(frame, **params):
    made = swarmsweep.make_study(
        "s", [{"data": frame, "target": "y", "task": "regression", "keep": "a"}], params=params
    )
    return train(made.datasets["data"].data, [Run(next(made.cells()).settings, 0)])[0]


@given(st.integers(-320, 30), st.integers(-30, 30))
def test_at_any_scale_a_run_has_the_plain_results_in_its_units_or_is_refused(inputs, targets):
    params = {"iterations": 10, "precision": "float64", "validation_fraction": 0.2}
    if not (inputs >= -299 and -11 <= targets <= 18):
        with pytest.raises(SwarmsweepError, match="another unit"):
            outcome_on(table(10.0**inputs, 10.0**targets), **params)
        return
    scaled, plain = outcome_on(table(10.0**inputs, 10.0**targets), **params), outcome_on(table(), **params)
    assert not scaled.overflowed
    for name in ("e_t", "e_g", "e_v"):
        np.testing.assert_allclose(scaled.traces[name].astype(float) / 100.0**targets, plain.traces[name], rtol=1e-5)


def test_the_estimators_refuse_such_targets_too():
    with pytest.raises(SwarmsweepError, match="another unit"):
        swarmsweep.SwarmRegressor().fit(table()[["a"]], table(targets=1e24)["y"])


def test_a_run_whose_trace_overflows_is_flagged_although_its_final_error_is_finite():
    outcome = outcome_on(table(inputs=1e24), iterations=5, scaling="none", activation="linear")
    assert (np.isinf(outcome.traces["e_t"][-1]), np.isfinite(outcome.measures["e_t"])) == (True, True)
    assert outcome.overflowed


def test_an_input_that_is_all_but_zero_in_training_counts_as_constant(new_postgres):
    frame = table(inputs=1e-320)
    frame.loc[39, "a"] = 1.0
    made = swarmsweep.make_study(
        "s", [{"data": frame, "target": "y"}], seeds=1, params={"iterations": 5, "split": "ordered"}
    )
    rows = swarmsweep.run(made, db=new_postgres())
    assert (rows["overflowed"].item(), rows["e_g"].item() < 1) == (False, True)


def classes(count, rows):
    inputs = np.random.default_rng(0).random((rows, 2))
    return Dataset(
        "classification", inputs, np.arange(rows)[:, None] % count * 1.0, (), (), list(map(str, range(count)))
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("data", "params"),
    [
        (classes(2, 60), {"algorithm": "niche_pso", "merge": "unite", "swarm_size": 1500, "hidden": 1}),
        (classes(100, 1500), {"swarm_size": 1000, "hidden": 1}),
        (classes(200, 5000), {"ensemble_size": 4, "swarm_size": 2, "hidden": 1}),
        (classes(2, 20_000), {"hidden": 400, "swarm_size": 2, "measures": "saturation"}),
        (classes(2, 30), {"hidden": 2000, "swarm_size": 200}),
    ],
    ids=["niches", "classes and particles", "classes and rows", "hidden outputs", "weights"],
)
def test_a_runs_memory_is_within_what_the_limits_count(monkeypatch, data, params):
    monkeypatch.setattr(tiling, "MAX_OUTPUT_VALUES", 1_000_000)
    settings = resolve(data, [params | {"iterations": 5}])
    swarm = max(25, settings["swarm_size"]) * settings["ensemble_size"] * network_for(data, settings).dimensions
    tracemalloc.start()
    try:
        training = Training(data, [Run(settings, 0)])
        training.advance(lambda: training.iteration == 2)
        pack(training.save(0))
        training.advance()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 100 * swarm + sum(extra_bytes(problem_for(data, settings)).values()) + 12 * tiling.MAX_OUTPUT_VALUES


def test_a_run_that_would_pass_the_limit_is_refused_by_its_cause():
    data = classes(2, 60)
    settings = resolve(data, [{"algorithm": "niche_pso", "merge": "unite", "swarm_size": 30_000}])
    with pytest.raises(SwarmsweepError, match=r"16\.2 GB .* niche_pso's own arrays"):
        check_feasible("data", problem_for(data, settings))
