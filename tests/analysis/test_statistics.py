import math
import warnings
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from swarmsweep import SwarmsweepError, compare
from swarmsweep.analysis.comparison import sentences
from swarmsweep.analysis.figures.ranks import links
from swarmsweep.analysis.significance import TESTS, adjusted, two_sample
from swarmsweep.papers.published import printed

# The thesis's Holm-adjusted p-values: a row for each later swarm size, against each earlier one.
THESIS = {
    ("6.3", "greater", 7.327e-9): """1 | 1 1 | 1 1 .209 | 1 1 .035 .035 | 1 .961 .035 .035 .035
        | 1 .035 .035 .035 .035 .096 | 1 .035 .035 .035 .044 .035 .035 | 1 .035 .035 .035 .035 .035 .035 .035""",
    ("6.5", "greater", 0.00027): """1 | 1 .303 | 1 .146 1 | 1 .806 1 1 | 1 .094 1 1 1
        | 1 .068 1 .806 .806 1 | 1 .068 1 1 .659 1 1 | 1 .068 .659 .806 .52 .094 .035 .806""",
    ("6.7", "less", None): """.589 | .589 .589 | .589 .317 .039 | .589 .146 .035 .056 | .589 .083 .035 .035 .146
        | .589 .083 .035 .035 .58 .58 | .589 .056 .035 .035 .035 .035 .035 | .589 .035 .035 .035 .035 .035 .035 .387""",
    ("6.9", "greater", 8.759e-9): """.035 | .035 .035 | .035 .035 .103 | .035 .035 .137 1 | .035 .035 .353 1 1
        | .035 .035 1 1 1 1 | .035 .035 1 1 1 1 1 | .035 .035 1 1 1 1 1 1""",
}


def frame(values, levels=None):
    """`values` is (data sets, levels, seeds)."""
    sets, count, seeds = np.shape(values)
    index = pd.MultiIndex.from_product([[f"d{i}" for i in range(sets)], levels or range(count), range(seeds)])
    return pd.DataFrame({"e_g": np.ravel(values)}, index).reset_index(names=["dataset", "hidden", "seed"])


def test_the_thesis_tests_come_out_of_its_tables():
    differing = []
    for (table, alternative, friedman), text in THESIS.items():
        cells = printed().query("table == @table")
        means = cells.assign(swarm_size=cells["levels"].str.partition("=")[2].astype(int), seed=0, e_g=cells["value"])
        found = compare(means, by="swarm_size", alternative=alternative, scale="raw")
        if friedman:
            p = found.omnibus.set_index("test").loc["Friedman", "p"]
            assert f"{p:.2g}" == f"{friedman:.2g}" if friedman > 1e-6 else p == pytest.approx(friedman, rel=1e-3)
        ours = found.across.astype({"a": int, "b": int}).sort_values(["b", "a"])
        for row, wanted in zip(ours.itertuples(), map(float, text.replace("|", " ").split()), strict=True):
            if abs(row.p_adjusted - wanted) > 0.00051:
                differing.append((table, row.a, row.b, row.p_adjusted, wanted))
    # Rounding to the printed digits makes ties in two tables. Through Holm's correction they move nine cells.
    assert len(differing) == 9, differing
    assert all((ours <= 0.05) == (wanted <= 0.05) for *_, ours, wanted in differing)
    assert {cell[0] for cell in differing} <= {"6.3", "6.5"}


samples = st.integers(2, 20).flatmap(lambda n: st.tuples(*[st.lists(st.integers(0, 60), min_size=n, max_size=n)] * 2))


@given(samples, st.sampled_from(["two-sided", "less", "greater"]))
def test_p_values_are_scipys(pair, alternative):
    a, b = np.array(pair, float)
    with warnings.catch_warnings(action="ignore"):
        expected = {
            "signed_rank": stats.wilcoxon((b - a)[a != b], alternative=alternative).pvalue
            if (a != b).sum() > 1
            else np.nan,
            "mann_whitney": stats.mannwhitneyu(b, a, alternative=alternative).pvalue,
            "paired_t": stats.ttest_rel(b, a, alternative=alternative).pvalue,
            "t": stats.ttest_ind(b, a, alternative=alternative, equal_var=False).pvalue,
        }
    for test, p in expected.items():
        (row,) = two_sample(test, a[None], b[None], alternative, 0.05).itertuples()
        assert 0 <= row.p <= 1
        if not (math.isnan(p) or row.tied):
            assert row.p == pytest.approx(max(p, row.min_p))


@pytest.mark.parametrize("test", TESTS)
def test_intervals_cover_the_true_shift_and_equal_samples_are_seldom_told_apart(test):
    a, b = np.random.default_rng(1).normal(size=(2, 4000, 15))
    margin = 3 * math.sqrt(0.05 * 0.95 / 4000)
    shifted = two_sample(test, a, b + 2, "two_sided", 0.05)
    assert 0.95 - margin <= ((shifted["low"] <= 2) & (shifted["high"] >= 2)).mean() <= 0.975
    assert shifted["estimate"].mean() == pytest.approx(2, abs=0.03)
    assert (shifted["effect"] > 0).all()
    assert (two_sample(test, a, b, "two_sided", 0.05)["p"] <= 0.05).mean() <= 0.05 + margin


@pytest.mark.slow
def test_on_equal_configurations_a_whole_comparison_errs_at_most_at_alpha():
    source, trials = np.random.default_rng(2), 200
    errors = np.zeros(4)
    for _ in range(trials):
        found = compare(frame(source.lognormal(size=(9, 3, 12)) * source.lognormal(size=(9, 1, 12))), by="hidden")
        errors += [
            *(found.omnibus["p_adjusted"] <= 0.05),
            *((t["p_adjusted"] <= 0.05).any() for t in (found.per_dataset, found.across)),
        ]
    assert (errors <= stats.binom.ppf(0.99, trials, 0.05)).all(), errors


def test_a_real_difference_is_found_in_its_direction():
    values = np.random.default_rng(3).lognormal(0, 0.05, (8, 3, 15)) * [[1], [2], [4]]
    found = compare(frame(values, [5, 10, 100]), by="hidden", control=10.0)
    assert found.across[["a", "b", "verdict"]].to_numpy().tolist() == [["10", "5", "lower"], ["10", "100", "higher"]]
    assert found.across["estimate"].tolist() == pytest.approx([0.5, 2], rel=0.05)
    assert found.omnibus["verdict"].tolist() == ["levels differ", "rises"]
    assert found.ranks["rank"].tolist() == [1, 2, 3]
    assert "hidden = 5 gives a lower generalisation error than 10 on d0" in sentences(found)[0]


def test_no_data_set_wins_by_its_units():
    values = np.random.default_rng(4).lognormal(size=(8, 2, 5))
    rescaled = values * np.geomspace(1e-6, 1e6, 8)[:, None, None]
    pd.testing.assert_frame_equal(*(compare(frame(v), by="hidden").across for v in (values, rescaled)))


def test_too_few_seeds_or_data_sets_cannot_decide():
    found = compare(frame(np.arange(1, 31).reshape(3, 2, 5)), by="hidden")
    assert {*found.per_dataset["verdict"], *found.across["verdict"]} == {"cannot be decided"}
    assert "no difference" not in " ".join(sentences(found))
    assert "too few data sets" in compare(frame(np.ones((1, 2, 5))), by="hidden").notes[-1]


@pytest.mark.parametrize("test", TESTS)
def test_ties_zeros_infinities_and_missing_runs_are_named(test):
    values = np.random.default_rng(5).lognormal(size=(4, 3, 12))
    values[0], values[1, 2], values[2, 0, :3] = 0, np.inf, np.inf
    runs = frame(values).assign(e_t=lambda f: f["e_g"], overflowed=lambda f: np.isinf(f["e_g"]))[:-2]
    found = compare(runs, by="hidden", test=test)
    verdicts = found.per_dataset.set_index(["dataset", "a", "b"])["verdict"]
    assert set(verdicts["d0"]) == {"all tied"}
    assert verdicts["d1", "0", "2"] == ("cannot be decided" if test.endswith("t") else "higher")
    assert found.per_dataset["n_b"].iloc[-1] == 10
    assert not any(part["p_adjusted"].isna().any() for part in (found.per_dataset, found.across, found.omnibus))
    for words in ("15 runs overflowed", "e_t = 0", "n is unequal", "Some means are 0"):
        assert words in " ".join(found.notes)


def test_runs_that_differ_in_another_parameter_are_not_pooled():
    values = np.random.default_rng(6).lognormal(0, 0.01, (1, 2, 10)) * [[1], [2]]
    runs = pd.concat([frame(values).assign(c1=1.0), frame(values[:, ::-1]).assign(c1=2.0)])
    found = compare(runs, by="hidden").per_dataset
    assert found[["given", "n_a", "verdict"]].to_numpy().tolist() == [["c1=1.0", 10, "higher"], ["c1=2.0", 10, "lower"]]
    with pytest.raises(SwarmsweepError, match="not replicates"):
        compare(runs.drop(columns="c1"), by="hidden")
    bound = frame(values).assign(c1=lambda f: f["hidden"] / 2)
    assert "cannot be put down to hidden alone" in compare(bound, by="hidden").notes[0]


@given(st.lists(st.integers(1, 5), min_size=5, max_size=5), st.sets(st.sampled_from(list(combinations("abcde", 2)))))
def test_the_diagram_joins_exactly_the_pairs_that_were_not_told_apart(places, alike):
    ranks = dict(zip("abcde", places, strict=True))
    bars, dotted = links(ranks, set(map(frozenset, alike)))
    for pair in combinations("abcde", 2):
        first, last = sorted(map(ranks.get, pair))
        barred = any(low <= first and last <= high for low, high in bars)
        assert barred or (first, last) in dotted if pair in alike else not barred


@given(st.lists(st.sampled_from([0.0, 0.01, 0.04, 1.0]) | st.floats(0, 1), max_size=7), st.floats(0.001, 0.5))
def test_holms_adjusted_p_values_reject_what_his_procedure_does(p, alpha):
    rejected = 0
    while rejected < len(p) and sorted(p)[rejected] * (len(p) - rejected) <= alpha:
        rejected += 1
    assert sorted(np.array(p)[adjusted(np.array(p), "holm") <= alpha]) == sorted(p)[:rejected]
    assert adjusted(np.array(p), "bonferroni").tolist() == [min(1, each * len(p)) for each in p]


def test_folds_are_replicates_and_are_paired():
    values = np.random.default_rng(7).lognormal(size=(1, 2, 12))
    by_seed = frame(values)
    by_fold = by_seed.assign(seed=by_seed["seed"] // 4, fold=by_seed["seed"] % 4).sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(*(compare(runs, by="hidden").per_dataset for runs in (by_seed, by_fold)))


def test_a_column_called_fold_may_be_text_or_the_factor():
    rows = [("d", seed, fold, seed % 3 + (fold == "b") * (1 + seed / 9)) for seed in range(10) for fold in "ab"]
    frame = pd.DataFrame(rows, columns=["dataset", "seed", "fold", "e_g"])
    assert compare(frame, by="fold", metric="e_g").per_dataset["p"].item() == pytest.approx(2 / 2**10)
    both = pd.concat([frame.assign(hidden=1), frame.assign(hidden=2, e_g=frame["e_g"] + 1)])
    assert compare(both, by="hidden", metric="e_g").per_dataset["p"].item() < 1e-4
