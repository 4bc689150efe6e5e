"""A sentence claims what its test shows, and no more. `benchmarks/claims.py` has these simulations at full size."""

import claims
import numpy as np
import pandas as pd
import pytest
from harness import study
from scipy import stats

import swarmsweep
from swarmsweep import SwarmsweepError, compare
from swarmsweep.analysis.baselines import trivial_errors
from swarmsweep.analysis.contents import chapter
from swarmsweep.analysis.figures.kinds import chart_of
from swarmsweep.analysis.results import load
from swarmsweep.study import decidable
from swarmsweep.study.file import parse


def at_most_alpha(outcomes):
    return np.sum(outcomes) <= stats.binom.isf(0.001, len(outcomes), 0.05)


@pytest.mark.slow
@pytest.mark.parametrize("protocol", claims.PROTOCOLS)
def test_a_tie_on_the_source_is_no_finding_on_new_data(protocol):
    tests = claims.two_levels(50, [1, 1], protocol)
    assert at_most_alpha(tests["verdict_new_data"].isin(claims.SHOWN))
    assert at_most_alpha(~tests["covers"])
    assert protocol != "30 splits" or not at_most_alpha(tests["verdict"].isin(claims.SHOWN))
    assert (claims.two_levels(5, [1, 3], protocol)["verdict_new_data"] == "lower").all()


@pytest.mark.slow
def test_pure_noise_seldom_has_a_primary_finding():
    assert at_most_alpha([claims.has_primary_finding(claims.idle_factors(table, 10)) for table in range(60)])
    assert claims.has_primary_finding(claims.each_input(0, [1, 2], 10, {}))


@pytest.mark.slow
def test_the_honest_pick_has_no_optimism():
    found = claims.optimism(40, {})
    assert abs(found["honest"].mean()) < 3 * found["honest"].sem()
    assert (gain := found["by means"] - found["honest"]).mean() > 3 * gain.sem()


@pytest.mark.slow
def test_overfitting_is_found_where_it_is_and_not_elsewhere():
    never, _ = claims.overfits(20, [1, 1], {"hidden": 3, "iterations": 300})
    often, rise = claims.overfits(6, [0.2] * 6, {"hidden": 8, "iterations": 600})
    assert at_most_alpha([True] * never.count + [False] * (20 - never.count))
    assert (rise > 0.05, often.count >= 3) == (True, True)


def paired(first, second, metric="e_g", **columns):
    rows = [("d", seed, level, value) for level, side in ((1, first), (2, second)) for seed, value in enumerate(side)]
    return pd.DataFrame(rows, columns=["dataset", "seed", "hidden", metric]).assign(**columns)


@pytest.mark.parametrize(("columns", "ratio"), [({"train_fraction": 0.8}, 1 / 4), ({"folds": 6}, 1 / 5)])
def test_the_corrected_test_is_nadeau_and_bengios(columns, ratio):
    first, second = np.random.default_rng(0).random((2, 12))
    (row,) = compare(paired(first, second, **columns)).per_dataset.itertuples()
    differences = second - first
    error = np.sqrt((1 / 12 + ratio) * differences.var(ddof=1))
    assert row.p_new_data == pytest.approx(2 * stats.t.sf(abs(differences.mean()) / error, 11))
    assert (row.low_new_data, row.high_new_data) == pytest.approx(stats.t.interval(0.95, 11, differences.mean(), error))


def test_one_fixed_split_says_nothing_of_new_data():
    found = compare(paired(np.arange(9), np.arange(9) * 1.5 + 1, split="ordered", train_fraction=0.5))
    assert "On these rows, hidden = 1 gives a lower generalisation error than 2 on d." in str(found)
    assert "only the optimiser's randomness varies" in str(found)
    assert found.per_dataset["p_new_data"].isna().all()


@pytest.mark.parametrize("precision", [np.float64, np.float32])
def test_rounding_breaks_no_ties(precision):
    counts = np.random.default_rng(0).integers(0, 6, (2, 30))
    as_rates, as_counts = (
        compare(paired(*each)).per_dataset["p"].item() for each in ((counts / 50).astype(precision), counts)
    )
    assert as_rates == as_counts


@pytest.mark.parametrize(("factor", "levels"), [("start_range", 3), ("v_max", 4)])
def test_none_is_a_trends_largest_level_only_where_it_means_no_limit(factor, levels):
    values = {None: 0.5, 1: 1, 8: 2, 32: 3}
    rows = [(name, 0, level, value + name / 9) for name in range(8) for level, value in values.items()]
    found = compare(pd.DataFrame(rows, columns=["dataset", "seed", factor, "e_t"]), metric="e_t")
    assert (f"training error rises as {factor} grows" in str(found)) == (levels == 3)


def test_levels_are_compared_at_an_equal_budget_or_the_sentence_says_what_differs(user):
    variants = """[variants]
    swarm = {}
    descent = { algorithm = "backprop", activation = "linear", rate = 0.01 }
    three = { ensemble_size = 3, validation_fraction = 0.5 }"""
    user.ok("run", user.write(study(datasets='["wdbc"]', seeds=8, iterations=100, more=variants)))
    both = ("compare", "s", "--where", "variant=swarm", "--where", "variant=descent")
    text = user.ok(*both, "--metric", "e_t")
    assert "on wdbc; they are compared at an equal budget (100 evaluations); runs of descent diverged (8 of 8)." in text
    row = compare("s", db=user.db, control="swarm").per_dataset.set_index("b").loc["descent"]
    traced = "SELECT avg(t.e_g) FROM results JOIN traces t USING (run_id) WHERE variant = 'swarm' AND iteration = 4"
    assert row["mean_a"] == pytest.approx(user.one(traced))
    for options in (("--metric", "accuracy"), ("--no-equal-budgets",)):
        assert "they differ in budget (100 and 2,500 evaluations)" in user.ok(*both, *options)
    text = str(compare("s", db=user.db, where={"variant": ["swarm", "three"]}))
    assert "differ in training rows (33% and 67% of all); they differ in ensemble size (1 and 3)" in text


def test_rows_from_elsewhere_join_a_comparison(swept_sqlite):
    ours = swarmsweep.results("sweep", swept_sqlite.db).query("config_id == 'algorithm=pso v_max=0.5'")
    theirs = ours[["dataset", "seed", "e_g"]].assign(algorithm="forest", e_g=ours["e_g"] * 2)
    joined = pd.concat([ours, theirs])
    assert set(compare(joined, by="algorithm").per_dataset["verdict"]) == {"higher"}
    with pytest.raises(SwarmsweepError, match="unknown metric"):
        compare(joined, by="algorithm", metric="inertia")


def test_a_report_has_one_primary_family_whose_factors_share_alpha(swept_sqlite):
    found = chapter(load(swept_sqlite.database, "sweep"))
    primary = [section for section in found.sections if any(s.startswith("Primary") for s in section.sentences)]
    assert [section.title for section in primary] == [
        f"Tests: generalisation error by {by}" for by in ("algorithm", "v_max")
    ]
    assert all("alpha = 0.025" in section.items[0].caption for section in primary)
    assert all(s.startswith(("Primary: ", "Exploratory: ")) for section in found.sections for s in section.sentences)
    best = next(item for item in found.sections[0].items if item.name == "best")
    assert "e_g" not in best.header
    assert best.data["e_g when picked on other rows"].notna().all()


def test_the_diagram_follows_the_declared_test(laptop):
    more = '[grid]\nc1 = [1, 2]\n[[compare]]\nalpha = 0.4\ncorrection = "none"'
    laptop.ok("run", laptop.write(study(datasets='["iris", "wine"]', more=more)))
    assert "alpha = 0.4, correction: none" in chart_of(load(laptop.database, "s"), "ranks").caption


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ('algorithm = "backprop"\n[grid]\nweight_bound = [1, 2]', "The factor weight_bound affects no run"),
        ("[variants]\nplain = {}\nfalling = { v_max_decay = 5 }", "variants.falling.v_max_decay affects no run"),
    ],
)
def test_a_setting_without_effect_is_refused(more, message):
    with pytest.raises(SwarmsweepError, match=message):
        parse(study(more=more), "s")


@pytest.mark.parametrize("test", ["signed_rank", "mann_whitney"])
def test_the_seeds_that_a_study_is_told_to_take_are_just_enough(laptop, test):
    def text(seeds):
        return study(
            datasets='["iris", "wine"]', seeds=seeds, more=f'[grid]\nc1 = [1, 2, 3]\n[[compare]]\ntest = "{test}"'
        )

    warning = laptop.call("submit", laptop.write(text(3)), "--dry-run").stderr
    enough = int(warning.partition("needs at least ")[2].split()[0])
    assert "across them cannot be decided: it needs at least 7 data sets" in warning
    assert not [each for each in decidable.warnings(parse(text(enough), "s")) if "seeds" in each]
    for seeds in (enough - 1, enough):
        rows = [(name, s, c1, c1 * (9 + s / 9)) for name in "ab" for s in range(seeds) for c1 in (1, 2, 3)]
        verdicts = compare(pd.DataFrame(rows, columns=["dataset", "seed", "c1", "e_g"]), test=test).per_dataset[
            "verdict"
        ]
        assert set(verdicts) == {"higher" if seeds == enough else "cannot be decided"}


def frame_of(levels, seeds=range(8), folds=(None,), dataset="d", **more):
    source = np.random.default_rng(0)
    rows = [
        (dataset, level, seed, fold, shift + source.random())
        for level, shift in levels.items()
        for seed in seeds
        for fold in folds
    ]
    return pd.DataFrame(rows, columns=["dataset", "algorithm", "seed", "fold", "e_g"]).assign(**more)


def test_rows_without_a_fold_are_not_paired_with_the_first_fold():
    rows = pd.concat([frame_of({"ours": 0}, folds=range(5)), frame_of({"theirs": 1})])
    with pytest.raises(SwarmsweepError, match="share no seed and fold"):
        compare(rows, "algorithm")
    assert compare(rows, "algorithm", test="mann_whitney").per_dataset[["n_a", "n_b"]].to_numpy().tolist() == [[40, 8]]
    partly = pd.concat([frame_of({"ours": 0}), frame_of({"theirs": 1}, range(2, 20))])
    assert "have no partner" in str(compare(partly, "algorithm"))


def test_unequal_budgets_name_the_level_that_cuts_them_or_the_reason_that_none_can(laptop):
    variants = "[variants.long]\niterations = 200\n[variants.short]\niterations = 4\n[[compare]]\nmetric = 'f1'"
    file = laptop.write(study(seeds=8, more=variants))
    assert "f1 has no trace" in laptop.call("submit", file, "--dry-run").stderr
    laptop.ok("run", file)
    assert "cut to that of short. That leaves long as few as 4 iterations" in str(compare("s", db=laptop.db))
    assert "f1 has no trace here" in str(compare("s", metric="f1", db=laptop.db))


def test_the_trivial_predictor_is_scored_on_each_runs_own_split(laptop):
    values = np.arange(63.0)
    laptop.write("y\n" + "\n".join(map(str, values)), "rising.csv")
    laptop.ok("run", laptop.write(study(datasets='[{ path = "rising.csv", target = "y", lags = 3 }]')))
    (found,) = trivial_errors(load(laptop.database, "s")).itertuples()
    assert found.mean_predictor == pytest.approx(np.mean((values[43:] - values[3:43].mean()) ** 2))
    assert found.mean_predictor_train == pytest.approx(values[3:43].var())


def test_only_the_data_sets_that_a_measure_applies_to_count_as_tests():
    text = study(datasets='["iris", "henon", "sunspots"]', seeds=6, more="[grid]\nhidden = [2, 3]\n[[compare]]\n")
    assert list(decidable.warnings(parse(text + "metric = 'accuracy'", "s"))) == []
    assert "at least 7 seeds" in next(decidable.warnings(parse(text, "s")))


def test_layers_are_selected_as_they_are_written():
    rows = pd.concat([frame_of({"a": 0, "b": 1}, config_id=None, hidden=each) for each in ("4-3", "8")])
    assert len(compare(rows, "algorithm", where={"hidden": [[4, 3]]}).per_dataset) == 1
