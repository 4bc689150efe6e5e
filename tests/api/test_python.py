"""The library, as a notebook uses it."""

import doctest
import inspect
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from harness import ROOT
from sklearn.utils.estimator_checks import parametrize_with_checks

import swarmsweep


def test_the_documented_examples_run_as_a_script(laptop, real_processes):
    code = "\n".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S))
    subprocess.run(
        [sys.executable, laptop.write(code, "example.py")], cwd=laptop.folder, env=laptop.environment, check=True
    )
    assert laptop.count("done") > 0


def test_dataframes_go_in_and_out_and_predictions_are_in_the_original_units(user):
    x = np.random.default_rng(0).random((90, 2))
    frame = pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "small": x.sum(axis=1) / 1000, "large": 5000 + 300 * x[:, 0]})
    entry = {"name": "made", "data": frame, "target": ["small", "large"]}
    study = swarmsweep.make_study(
        "s",
        [entry],
        seeds=range(2),
        params={"iterations": 300, "split": "ordered"},
        grid={"v_max": [None, np.float64(1)]},
    )
    results = swarmsweep.run(study, db=user.db)
    assert results["v_max"].fillna(0).tolist() == [1, 1, 0, 0]

    run = results.iloc[0]
    answers = swarmsweep.predict(run["run_id"], frame[["b", "a"]][60:], db=user.db)
    assert np.mean((answers - frame[["small", "large"]][60:]).to_numpy() ** 2) == pytest.approx(run["e_g"])
    assert abs(answers["large"] - frame["large"]).max() < 60
    traces = swarmsweep.traces(results[:1], db=user.db)
    assert (len(traces), *traces[["e_t", "e_g"]].iloc[-1]) == pytest.approx((300, run["e_t"], run["e_g"]), rel=1e-3)
    assert swarmsweep.sql("SELECT count(*) AS n FROM results", db=user.db)["n"].item() == 4


def test_a_series_is_predicted_up_to_one_step_past_its_end(laptop):
    frame = pd.DataFrame({"z": np.sin(np.arange(60) / 3)})
    study = swarmsweep.make_study("s", [{"data": frame, "target": "z", "lags": 2}], seeds=1, params={"iterations": 400})
    answers = swarmsweep.predict(swarmsweep.run(study, db=laptop.db)["run_id"][0], frame, db=laptop.db)["z"]
    assert answers[:2].isna().all()
    np.testing.assert_allclose(answers[2:], np.sin(np.arange(2, 61) / 3), atol=0.2)


def test_numeric_labels_come_back_as_they_were(laptop):
    frame = pd.DataFrame({"x": np.linspace(-1, 1, 30), "y": np.repeat([-1, 1], 15)})
    study = swarmsweep.make_study("s", [{"data": frame, "target": "y"}], seeds=1, params={"iterations": 50})
    with pytest.raises(swarmsweep.SwarmsweepError, match="workers must be"):
        swarmsweep.run(study, db=laptop.db, workers=-1)
    run_id = swarmsweep.run(study, db=laptop.db)["run_id"][0]
    assert swarmsweep.predict(run_id, frame, db=laptop.db)["y"].iloc[[0, -1]].tolist() == [-1, 1]
    assert laptop.ok("predict", run_id, laptop.write("x\n-0.9\n0.9\n", "new.csv")).split() == ["y", "-1", "1"]


@parametrize_with_checks([swarmsweep.SwarmClassifier(evaluations=5000), swarmsweep.SwarmRegressor(evaluations=5000)])
def test_the_estimators_pass_scikit_learns_checks(estimator, check):
    check(estimator)


def test_a_changed_study_says_where_its_earlier_form_went(laptop, caplog):
    for hidden in (2, 3):
        swarmsweep.submit(swarmsweep.make_study("s", ["iris"], params={"hidden": hidden}), db=laptop.db)
    assert sum("'s@1'" in message for message in caplog.messages) == 1


@pytest.mark.slow
def test_every_public_name_has_an_example_that_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner, names = doctest.DocTestRunner(), sorted(dir(swarmsweep), key=lambda name: name != "run")
    for name in (name for name in names if name not in ("SWARM_SIZE", "SwarmsweepError", "Fit")):
        documented = getattr(swarmsweep, name)
        inspect.signature(documented)  # as a notebook's help does: it evaluates the annotations
        module = {"results": swarmsweep.results, **vars(sys.modules[documented.__module__])}
        example = doctest.DocTestParser().get_doctest(documented.__doc__, module, name, None, 0)
        failed, attempted = runner.run(example)
        assert (failed, attempted > 0) == (0, True), name
