"""The evaluation protocol, as users meet it: in study files, views, predictions and reports."""

import io

import numpy as np
import pandas as pd
import pytest
from harness import study, unpack
from sklearn import metrics
from tables import read, rows

import swarmsweep
from swarmsweep import SwarmsweepError
from swarmsweep.analysis.contents import chapter
from swarmsweep.analysis.results import load

_source = np.random.default_rng(0)
RARE = pd.DataFrame(_source.normal(size=(100, 2)).round(3), columns=["a", "b"]).assign(
    kind=["common"] * 92 + ["rare"] * 8
)


def test_folds_reach_the_views_predictions_and_report(user):
    RARE.to_csv(user.folder / "rare.csv", index=False)
    more = 'folds = 4\nweight_decay = 0.05\nloss = "cross_entropy"\nmeasures = ["error_rate"]\n'
    more += "[grid]\nhidden = [[3, 2], 2]"
    text = study(datasets='[{ path = "rare.csv", target = "kind" }]', iterations=60, more=more)
    assert "16 runs, 16 new" in user.ok("run", user.write(text))
    runs = swarmsweep.results("s", user.db)
    assert (set(runs["fold"]), set(runs["config_id"])) == ({0, 1, 2, 3}, {"hidden=3-2", "hidden=2"})
    assert (runs["accuracy"].mean(), runs["balanced_accuracy"].mean()) == pytest.approx((0.92, 0.5))

    repetition = runs.query("seed == 1 and config_id == 'hidden=3-2'")
    answers = [swarmsweep.predictions(run_id, user.db) for run_id in repetition["run_id"]]
    assert pd.concat(answers).sort_index()["actual"].tolist() == RARE["kind"].tolist()
    run, own = repetition.iloc[2], answers[2]
    assert metrics.roc_auc_score(own["actual"], own["p_rare"]) == pytest.approx(run["auc"])
    again = swarmsweep.predict(run["run_id"], RARE.loc[own.index], user.db, probabilities=True)
    np.testing.assert_allclose(again["p_rare"], own["p_rare"])
    shown = pd.read_csv(io.StringIO(user.ok("predictions", run["run_id"])), index_col="row")
    pd.testing.assert_frame_equal(shown, own)
    assert "matches" in user.ok("replay", run["run_id"])
    assert user.one("SELECT count(error_rate) FROM traces") == 16 * 60

    found = chapter(load(user.database, "s"))
    assert "On rare, these classes are never predicted: rare. See balanced_accuracy." in found.findings
    tables = {item.name: item for section in found.sections for item in section.items}
    assert tables["confusion-1"].rows == [["common", "184", "0"], ["rare", "16", "0"]]
    assert (tables["mean-accuracy"].header[-1], tables["mean-accuracy"].rows[0][-1]) == ("trivial predictor", "0.92")


def test_the_weights_give_the_networks_answers(laptop):
    laptop.ok("run", laptop.write(study(datasets='["sunspots"]', seeds=1, more='activation = "tanh"\nhidden = [3, 2]')))
    run_id = laptop.one("SELECT run_id FROM results")
    weights = swarmsweep.weights(run_id, laptop.db)
    assert laptop.ok("weights", run_id).splitlines()[1].startswith(f"0,1,1,{weights['input'][0]},")
    inputs = pd.DataFrame([[5.0, 40, 90, 60]], columns=weights["input"][:4])
    values = inputs.to_numpy()[0] * weights.attrs["input_scale"][0] + weights.attrs["input_scale"][1]
    for _, layer in weights.groupby("layer"):
        values = np.tanh(layer["weight"].to_numpy().reshape(layer["unit"].max(), -1) @ [*values, -1])
    (factor,), (offset,) = weights.attrs["target_scale"]
    assert swarmsweep.predict(run_id, inputs, laptop.db).iloc[0, 0] == pytest.approx((values.item() - offset) / factor)


def test_a_test_file_is_held_out_whole_and_read_by_the_same_rules(laptop):
    RARE[::2].to_csv(laptop.folder / "train.csv", index=False)
    RARE[1::2][["kind", "b", "a"]].to_csv(laptop.folder / "test.csv", index=False, sep=";")
    entry = '[{ path = "train.csv", test = "test.csv", target = "kind" }]'
    laptop.ok("run", laptop.write(study(datasets=entry, more="[grid]\nc1 = [1, 2]")))
    run_id, error = laptop.sql("SELECT run_id, error_rate FROM results")[0]
    assert swarmsweep.predictions(run_id, laptop.db).index.tolist() == list(range(50, 100))
    answers = swarmsweep.predict(run_id, laptop.folder / "test.csv", laptop.db)["kind"]
    assert (answers != RARE["kind"][1::2].to_numpy()).mean() == error
    assert "one fixed split" in laptop.ok("compare", "s")
    assert "has a test file" in laptop.refused("run", laptop.write(study(datasets=entry, more="folds = 3")))
    laptop.write("a,b,kind\n1,2,rare\n3,x4,rare\n5,6,common\n", "test.csv")
    assert "Line 3 of the test file, column 'b'" in laptop.refused("run", laptop.write(study(datasets=entry)))


def test_a_test_file_continues_a_series(tmp_path):
    (tmp_path / "later.csv").write_text("kind\n7.5\n3\n9\n")
    data = read(tmp_path, "kind\n1.5\n4\n2\n8\n", lags=2, test="later.csv").data
    assert (data.test_rows, data.inputs[-3].tolist(), data.targets[-3:, 0].tolist()) == (3, [2, 8], [7.5, 3, 9])


def test_groups_are_no_input_and_stay_whole(laptop):
    frame = RARE.assign(patient=[f"p{n * 7 % 23}" for n in range(100)])
    entry = {"data": frame, "target": "kind", "group": "patient"}
    plan = swarmsweep.make_study("s", [entry], seeds=2, params={"iterations": 5, "folds": 3})
    for run_id in swarmsweep.run(plan, laptop.db, workers=1)["run_id"]:
        held_out = frame.index.isin(swarmsweep.predictions(run_id, laptop.db).index)
        assert not set(frame["patient"][held_out]) & set(frame["patient"][~held_out])
    with pytest.raises(SwarmsweepError, match="groups lie in both"):
        swarmsweep.make_study("s", [entry | {"data": frame[:50], "test": frame[50:]}])


def test_copied_rows_cannot_be_learnt_by_heart_but_coarse_rows_are_no_copies(laptop):
    noise = pd.DataFrame(_source.random((40, 6))).add_prefix("x").assign(kind=list("ab") * 20)
    entry = {"data": pd.concat([noise] * 3), "target": "kind"}
    plan = swarmsweep.make_study(
        "s", [entry], seeds=8, params={"iterations": 400}, variants={"a": {}, "b": {"copies": "anywhere"}}
    )
    rates = swarmsweep.run(plan, laptop.db).groupby("copies")["error_rate"].mean()
    assert rates["anywhere"] < 0.3 < 0.4 < rates["together"]
    coarse = rows("a,b,kind", 200, lambda n: ",".join(map(str, _source.integers(0, 2, 3))))
    assert read(laptop.folder, coarse).defaults == {}


def test_training_on_all_rows_has_no_held_out_measures(user):
    user.write("a,b,y\n0,0,0\n0,1,1\n1,0,1\n1,1,0\n", "gate.csv")
    more = "train_fraction = 1\n[grid]\nhidden = [2, 4]"
    user.ok("run", user.write(study(datasets='[{ path = "gate.csv", target = "y" }]', iterations=300, more=more)))
    assert user.sql("SELECT min(train_error_rate), count(e_g), count(accuracy), count(*) FROM results") == [
        (0, 0, 0, 4)
    ]
    user.ok("report", "s")
    assert "training error by hidden" in user.ok("compare", "s")
    assert "No run here has e_g" in user.refused("compare", "s", "--metric", "e_g")
    assert "trained on all rows" in user.refused("predictions", user.one("SELECT min(run_id) FROM results"))


def test_runs_of_an_earlier_release_get_the_scores_from_their_networks(user):
    unpack(user)
    user.ok("status")  # with the plug-in activation at hand
    runs = swarmsweep.results("done", user.db)
    for run in runs.drop_duplicates("variant").itertuples():
        answers = pd.read_csv(io.StringIO(user.ok("predictions", run.run_id)))
        assert run.f1 == pytest.approx(metrics.f1_score(answers["actual"], answers["predicted"], average="macro"))
    assert runs["accuracy"].tolist() == pytest.approx((1 - runs["error_rate"]).tolist())
