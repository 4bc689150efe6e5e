"""Tuned studies from end to end."""

import signal
import tomllib

import numpy as np
import pandas as pd
import pytest
from harness import User, family, signal_all, study, wait_for
from hypothesis import given
from hypothesis import strategies as st

import swarmsweep
from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.datasets.built_in import built_in
from swarmsweep.study import own_code
from swarmsweep.study.file import parse
from swarmsweep.trainer.problems.network.splits import split_rows

RANGES = "inertia = [0.1, 0.9]\nv_max = { log = [0.001, 1.0] }\n"
TUNED = study("t", '["iris", "sunspots"]', 8, 15, f"[tune]\nruns = 40\n{RANGES}")
TUNED += '[variants.ring]\n[variants.star]\ntopology = "gbest"\ntune = { c1 = [1.0, 2.0] }\n'
WINNERS = "SELECT dataset, variant, inertia, v_max, c1 FROM winners WHERE study = 't' ORDER BY 1, 2"
RUNS = "SELECT run_id, phase, tuning, e_g FROM results WHERE study = 't' ORDER BY 1, 2, 3"


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    with User(tmp_path_factory.mktemp("tuned")) as user:
        user.ok("run", user.write(TUNED))
        yield user


@pytest.fixture(autouse=True)
def no_code_left_over():
    yield
    own_code.activate([])
    own_code.places.clear()


def test_winners_are_confirmed_with_fresh_seeds_beside_the_defaults(tuned):
    sql = "SELECT phase, tuning, count(*), max(seed) < 8, min(seed) >= 8 FROM results GROUP BY 1, 2 ORDER BY 1, 2"
    assert tuned.sql(sql) == [
        ("confirm", "tuned", 32, 1, 0),
        ("confirm", "untuned", 32, 1, 0),
        ("race", None, 160, 0, 1),
    ]
    confirmed = "SELECT DISTINCT dataset, variant, inertia, v_max, c1 FROM results WHERE tuning = 'tuned' ORDER BY 1, 2"
    assert tuned.sql(confirmed) == tuned.sql(WINNERS)
    assert tuned.sql("SELECT state, runs FROM progress") == [("done", 224)]


def test_comparisons_use_the_confirming_runs_alone(tuned):
    rows = swarmsweep.results("t", tuned.db)
    means = rows[rows["tuning"] == "tuned"].groupby(["dataset", "variant"])["e_g"].mean()
    for source in ("t", rows):
        tests = swarmsweep.compare(source, by="variant", db=tuned.db).per_dataset
        assert tests[["mean_a", "mean_b"]].to_numpy().ravel() == pytest.approx(means.to_numpy())
        assert tests["p_new_data"].isna().all()  # one fixed split
    assert set(swarmsweep.compare("t", by="tuning", db=tuned.db).per_dataset["given"]) == {
        "variant=ring",
        "variant=star",
    }
    assert "iterated race of at most 40 runs" in swarmsweep.table("t", db=tuned.db).caption


def test_status_and_the_figures_show_the_races(tuned):
    assert tuned.ok("status", "t").count("40/40  decided") == 4
    lines = swarmsweep.plot("t", "race", tuned.db, "iris").axes[0].lines
    assert [line.get_xdata()[-1] for line in lines] == [40, 40]
    inertia, v_max = tuned.sql(WINNERS)[0][2:4]
    mean = f"""SELECT avg(e_g) FROM results
        WHERE (phase, dataset, variant, inertia, v_max) = ('race', 'iris', 'ring', {inertia}, {v_max})"""
    assert lines[0].get_ydata()[-1] == pytest.approx(tuned.one(mean))
    assert "v_max" in tuned.ok("importance", "t", "--dataset", "iris").splitlines()[2]
    tuned.ok("plot", "t", "dependence", "--out", "d.svg")


def test_an_export_has_the_traces_of_the_races_too(tuned):
    tuned.ok("export", "t")
    results, traces = (pd.read_csv(tuned.folder / f"export/{name}.csv") for name in ("results", "traces"))
    assert (set(results["phase"]), set(results["run_id"])) == ({"race", "confirm"}, set(traces["run_id"]))


def test_init_gives_the_winners_as_a_study_that_reuses_their_runs(tuned, laptop):
    tuned.ok("transfer", "t", "--to", laptop.db)
    assert laptop.sql(WINNERS) == tuned.sql(WINNERS)
    laptop.ok("init", "w.toml", "--from", "t")
    assert "t-winners: 32 runs, 0 new" in laptop.ok("run", "w.toml")
    laptop.ok("init", "o.toml", "--from", "t", "--original")
    assert "224 runs, 0 new" in laptop.ok("run", "o.toml")


def test_more_budget_continues_a_race_and_ends_where_a_fresh_one_does(tuned, user):
    user.ok("run", user.write(TUNED.replace("runs = 40", "runs = 26")))
    before = set(user.sql("SELECT run_id FROM results WHERE phase = 'race'"))
    assert "stays as 't@1'" in user.ok("run", user.write(TUNED))
    assert before < set(user.sql("SELECT run_id FROM results WHERE phase = 'race' AND study = 't'"))
    assert (user.sql(WINNERS), user.sql(RUNS)) == (tuned.sql(WINNERS), tuned.sql(RUNS))


def test_workers_alone_reach_the_same_winners_through_faults(tuned, cluster, servers):
    cluster.ok("submit", cluster.write(TUNED))
    assert cluster.sql("SELECT state, runs FROM progress") == [("pending", 224)]
    assert "no winners yet" in cluster.refused("init", "w.toml", "--from", "t")
    cluster.set(lease_seconds="2")
    first = cluster.worker()
    wait_for(lambda: cluster.one("SELECT max(rounds) FROM race") > 1)
    signal_all(family(first), signal.SIGKILL)
    servers.redis.stop()
    servers.redis.start()
    for worker in [cluster.worker("--exit-when-idle", "--idle-seconds", 0) for _ in range(2)]:
        assert worker.wait(90) == 0
    assert (cluster.sql(WINNERS), cluster.sql(RUNS)) == (tuned.sql(WINNERS), tuned.sql(RUNS))


@given(
    st.sampled_from(["iris", "sunspots", "servo"]),
    st.sampled_from([{}, {"folds": 3}, {"split": "stratified"}, {"split": "ordered"}, {"validation_fraction": 0.2}]),
    st.integers(0, 50),
    st.booleans(),
)
def test_no_race_sees_a_row_on_which_its_winner_is_scored(name, params, seed, per_dataset):
    tune = {"runs": 40, "seed": seed, "per_dataset": per_dataset, "inertia": [0.1, 0.9]}
    made, data = swarmsweep.make_study("t", [name], seeds=3, params=params, tune=tune), built_in(name)
    confirming = [plan for plan in made.races if plan.confirming_runs]
    assert len(confirming) == params.get("folds", 1)
    for plan in confirming:
        racing, final = (plan.settings(made.data, name, (0.5,), each) for each in (True, False))
        fold = plan.entrants[name].fold
        seen = [np.concatenate(split_rows(data, racing, plan.first_seed + n, fold)) for n in range(3)]
        for confirming_seed in made.seeds:
            train, validation, held_out = split_rows(data, final, confirming_seed, fold)
            assert len(held_out)
            assert all(sorted(rows) == sorted([*train, *validation]) for rows in seen)


def test_changing_the_rows_of_a_test_file_changes_no_winner(laptop):
    def rows(count, sign):
        return "x,y\n" + "".join(f"{n * 7 % count / count},{sign * (n * 7 % count) ** 2}\n" for n in range(count))

    laptop.write(rows(45, 1), "train.csv")
    entry = '[{ path = "train.csv", test = "test.csv", target = "y", task = "regression" }]'
    laptop.write(study("t", entry, 2, 15, f'scale_on = "all"\n[tune]\nruns = 24\n{RANGES}'))
    found = []
    for sign in (1, -50):
        laptop.write(rows(20, sign), "test.csv")
        laptop.ok("run", "study.toml")
        found.append(
            (laptop.sql(WINNERS), laptop.one("SELECT avg(e_g) FROM results WHERE study = 't' AND tuning = 'tuned'"))
        )
    assert found[0][0] == found[1][0]
    assert found[0][1] != found[1][1]


@pytest.mark.slow
def test_nested_folds_for_all_problems_at_once(laptop):
    text = study(
        "t", '["iris", "wine"]', 2, 10, f"folds = 3\ndimensions = 3\n[tune]\nruns = 60\nper_dataset = false\n{RANGES}"
    )
    laptop.ok("run", laptop.write('functions = ["bbob:1"]\n' + text))
    assert laptop.sql("SELECT dataset, runs_spent, hidden FROM winners") == [(None, 60, None)]
    sql = "SELECT dataset, count(*), count(DISTINCT fold) FROM results WHERE tuning = 'tuned' GROUP BY 1 ORDER BY 1"
    assert laptop.sql(sql) == [("bbob:1", 2, 1), ("iris", 6, 3), ("wine", 6, 3)]
    tests = swarmsweep.compare("t", db=laptop.db).per_dataset
    assert (tests["n_a"].tolist(), tests["p_new_data"].notna().tolist()) == ([6, 6, 2], [True, True, False])
    laptop.ok("report", "t")


FRAGILE = """
import os
from swarmsweep import Parameter, takes

@takes(Parameter("k", float, 0.5))
def cost(x, k):
    assert not (k > 0.8 and os.path.exists("broken"))
    return (x ** 2).sum(axis=-1) + (k - 0.3) ** 2
"""


def test_a_failed_run_holds_up_its_race_until_it_is_retried(laptop):
    laptop.write(FRAGILE, "f.py")
    laptop.write("", "broken")
    text = 'name = "t"\nseeds = 2\nfunctions = [{ code = "f.py:cost", bounds = [-1, 1] }]\n'
    laptop.write(text + "[params]\ndimensions = 1\niterations = 20\n[tune]\nruns = 60\nk = [0.0, 1.0]\n")
    assert "A race waits for its failed runs" in laptop.refused("run", "study.toml")
    assert not laptop.sql("SELECT 1 FROM winners")
    (laptop.folder / "broken").unlink()
    laptop.ok("retry", "t")
    laptop.ok("run", "t")
    assert laptop.one("SELECT k FROM winners") == pytest.approx(0.3, abs=0.03)


@pytest.mark.parametrize(
    ("section", "words"),
    [
        (f"[tune]\nruns = 10\n{RANGES}", "runs = 10 is too small a budget for 2 ranges. It takes at least 18"),
        (f"[tune]\n{RANGES}", "needs runs"),
        ("[tune]\nruns = 50", "at least one range"),
        ("[tune]\nruns = 50\nc1 = [1, 1]", "tune.c1 is empty"),
        ("[tune]\nruns = 50\nc1 = { log = [0, 1] }", "tune.c1: a log range must lie above zero"),
        ("[sobol]\npoints = 8\nc1 = { log = [-1, 1] }", "sobol.c1: a log range must lie above zero"),
        ("[tune]\nruns = 50\ntopology = { choices = [] }", "two choices or more"),
        ('[tune]\nruns = 50\ntopology = ["lbest", "gbest"]', "write { choices ="),
        ("[tune]\nruns = 50\nrate = [0.1, 1]", "tune.rate affects no run"),
        ("[tune]\nruns = 50\ntrain_fraction = [0.1, 0.9]", "cannot be tuned"),
        ("[tune]\nruns = 50\nswarm_size = [5, 50]", "Set evaluations in place of iterations"),
        (f'[tune]\nruns = 50\nmetric = "r2"\n{RANGES}', "r2 has no value in the runs on iris"),
        (f'split_seed = "none"\n[tune]\nruns = 50\n{RANGES}', "rows that no race sees"),
        (f"[grid]\ninertia = [0.5, 0.6]\n[tune]\nruns = 50\n{RANGES}", "inertia is set in both"),
    ],
)
def test_a_faulty_tuning_is_refused_by_name(section, words):
    with pytest.raises(SwarmsweepError) as caught:
        parse(study(more=section), "s")
    assert words in str(caught.value)


@pytest.mark.slow
def test_each_variant_has_sobol_ranges_of_its_own(laptop):
    text = study(seeds=1, iterations=5, more="[sobol]\npoints = 8\nhidden = { log = [1, 16] }\n")
    text += '[variants.adam]\nalgorithm = "adam"\nsobol = { rate = { log = [1e-5, 0.1] } }\n'
    text += '[variants.pso]\nsobol = { points = 4, topology = { choices = ["lbest", "gbest"] } }\n'
    laptop.ok("run", laptop.write(text))
    sql = "SELECT variant, count(*), min(rate), count(DISTINCT topology) FROM results GROUP BY 1 ORDER BY 1"
    assert laptop.sql(sql) == [("adam", 8, pytest.approx(10**-4.5), 0), ("pso", 4, None, 2)]
    laptop.ok("report", "s")


KNOWN = """
import numpy as np
from swarmsweep import Parameter, takes

@takes(*(Parameter(name, float, 0.0) for name in ("u", "v", "w")))
def ishigami(x, u, v, w):
    return 0 * x[..., 0] + np.sin(u) + 7 * np.sin(v) ** 2 + 0.1 * w ** 4 * np.sin(u)

@takes(*ishigami.parameters)
def product(x, u, v, w):
    return 0 * x[..., 0] + u * v + 2 * w
"""


@pytest.mark.slow
def test_importance_finds_known_sobol_indices(laptop):
    laptop.write(KNOWN, "f.py")
    functions = ", ".join(f'{{ code = "f.py:{name}", bounds = [0, 1] }}' for name in ("ishigami", "product"))
    ranges = "".join(f"{name} = [{-np.pi}, {np.pi}]\n" for name in "uvw")
    text = f"seeds = 1\nfunctions = [{functions}]\n[params]\niterations = 1\ndimensions = 1\n[sobol]\npoints = 200\n"
    laptop.ok("run", laptop.write(text + ranges))
    found = swarmsweep.importance("study", db=laptop.db).data.set_index(["dataset", "effect"])
    pair = (np.pi**2 / 3) / (np.pi**2 / 3 + 4)
    known = {"ishigami": {"u": 0.3139, "v": 0.4424, "u × w": 0.2437}, "product": {"u × v": pair, "w": 1 - pair}}
    for (name, effect), row in found.iterrows():
        assert row["share"] == pytest.approx(known[name].get(effect, 0), abs=0.03), (name, effect)
    assert (found["r2"] > 0.9).all()


def test_noise_shows_as_a_poor_fit(laptop):
    laptop.write(KNOWN.replace("u * v + 2 * w", "np.sin(1e5 * u * v * w)"), "f.py")
    text = 'seeds = 1\nfunctions = [{ code = "f.py:product", bounds = [0, 1] }]\n[params]\niterations = 1\n'
    laptop.ok("run", laptop.write(text + "[sobol]\npoints = 64\nu = [1, 2]\nv = [1, 2]\nw = [1, 2]"))
    assert "so those shares say little" in laptop.ok("importance", "study")


def test_points_that_differ_only_in_what_does_not_apply_are_run_once(laptop):
    ranges = 'algorithm = { choices = ["pso", "adam"] }\nrate = { log = [1e-4, 0.1] }'
    laptop.ok(
        "run", laptop.write(f'datasets = ["iris"]\nseeds = 1\nparams.evaluations = 50\n[tune]\nruns = 40\n{ranges}')
    )
    assert laptop.sql("SELECT count(*), count(DISTINCT run_id) FROM results WHERE phase = 'race'") == [(40, 40)]


def test_two_databases_that_are_each_ahead_in_one_race_are_merged(tuned, user, tmp_path_factory):
    with User(tmp_path_factory.mktemp("other")) as other:
        for each, name in ((user, "iris"), (other, "sunspots")):
            each.ok("run", each.write(TUNED.replace('"t"', '"part"').replace('"iris", "sunspots"', f'"{name}"')))
            each.ok("submit", each.write(TUNED))
        assert "t@1" not in other.ok("transfer", "t", "--to", user.db)
    assert (user.sql(WINNERS), user.sql(RUNS)) == (tuned.sql(WINNERS), tuned.sql(RUNS))


def test_a_variant_with_nothing_to_tune_is_named_and_not_compared_with_itself(laptop):
    more = (
        f'[tune]\nruns = 20\nper_dataset = false\n{RANGES}[variants.pso]\n[variants.blind]\nalgorithm = "random_search"'
    )
    laptop.ok("run", laptop.write(study("t", seeds=6, iterations=5, more=more)))
    assert "Not tuned: blind." in swarmsweep.table("t", db=laptop.db).caption
    assert len(swarmsweep.compare("t", by="tuning", db=laptop.db).per_dataset) == 1
    laptop.ok("init", "w.toml", "--from", "t")
    assert tomllib.loads((laptop.folder / "w.toml").read_text())["variants"]["pso"]["v_max"] > 0
    assert "12 runs, 0 new" in laptop.ok("run", "w.toml")
