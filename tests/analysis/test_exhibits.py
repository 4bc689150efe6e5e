"""The main table, fixed targets, figures of every level, results from elsewhere, and IOHprofiler's format."""

import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from harness import User
from hypothesis import given
from hypothesis import strategies as st

import swarmsweep
from swarmsweep import SwarmsweepError
from swarmsweep.analysis.main_table import formatted

LEVELS = ["pso", "gcpso", "differential_evolution", "cma_es", "adam", "random_search"]
MIXED = f"""
name = "m"
datasets = ["iris"]
functions = ["sphere", "rastrigin", "bbob:2"]
seeds = 10
[params]
evaluations = 3000
dimensions = 3
[grid]
algorithm = {LEVELS}
"""


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    with User(tmp_path_factory.mktemp("mixed")) as user:
        user.ok("run", user.write(MIXED))
        yield user


@pytest.fixture(scope="module")
def rows(mixed):
    return (found := swarmsweep.results("m", mixed.db)).assign(error=found["e_g"].fillna(found["e_t"]))


def test_functions_have_null_for_what_needs_data(user):
    user.ok(
        "run", user.write('name = "s"\nfunctions = ["sphere"]\nseeds = 3\n[params]\ndimensions = 1\niterations = 9000')
    )
    assert user.sql("SELECT dataset, e_g, accuracy, hidden, dimensions FROM results")[0] == (
        "sphere",
        None,
        None,
        None,
        1,
    )
    assert 0 <= user.one("SELECT e_t_mean + e_t_sd FROM summary") < 1e-100
    assert user.one("SELECT min(e_t) FROM traces") == 0
    user.ok("report", "s")
    run_id = user.one("SELECT min(run_id) FROM results")
    assert user.ok("weights", run_id).startswith("member,dimension,weight\n0,1,")
    assert "minimised a function" in user.refused("predictions", run_id)


def test_the_table_agrees_with_the_runs_and_the_comparison(mixed, rows):
    table = swarmsweep.table("m", db=mixed.db, control="cma_es")
    data = table.data.set_index(["dataset", "algorithm"])
    expected = rows.groupby(["dataset", "algorithm"])["error"].agg(["mean", "std"]).loc[data.index]
    np.testing.assert_allclose(data[["mean", "sd"]], expected)
    tests = swarmsweep.compare("m", db=mixed.db, control="cma_es")
    for test in tests.per_dataset.itertuples():
        assert data["mark"][test.dataset, test.b] == {"lower": "+", "higher": "-"}.get(
            test.verdict, data["mark"][test.dataset, test.b].strip("+-")
        )
    assert table.frame["random_search"]["win/tie/loss"] == "0/0/4"
    assert table.frame.loc["average rank"].astype(float).tolist() == tests.ranks["rank"].round(2).tolist()
    best = expected["mean"].unstack().idxmin(axis=1)
    assert {(table.rows[r][0], table.header[c]) for r, c in table.bold} >= set(best.items())
    for words in (
        "10 runs of 3,000",
        "3 dimensions",
        "Against cma_es",
        "Holm-corrected over 20 tests",
        "67% for training",
    ):
        assert words in table.caption


def test_marks_follow_the_better_direction_and_either_side_of_a_pair():
    values = {"low": 0.1, "middle": 0.5, "high": 0.9}
    rows = pd.DataFrame(
        [("d", level, seed, value + seed / 1000) for level, value in values.items() for seed in range(9)],
        columns=["dataset", "algorithm", "seed", "accuracy"],
    )
    table = swarmsweep.table(rows, "algorithm", "accuracy", order=["middle"])
    assert table.frame.loc["win/tie/loss"].to_dict() == {"middle": "control", "low": "0/0/1", "high": "1/0/0"}
    assert table.bold == {(0, 3)}


@given(st.lists(st.floats(-1e40, 1e40, allow_subnormal=False), min_size=1, max_size=5))
def test_every_number_in_a_row_keeps_three_digits(centres):
    shown = [float(entry.centre) for entry in formatted(centres, [1.0] * len(centres))]
    assert shown == pytest.approx(centres, rel=0.006, abs=0)


def test_decimal_points_align_in_the_terminal(mixed):
    lines = mixed.ok("table", "m").splitlines()[2:6]
    assert len({tuple(m.end() for m in re.finditer(r" \d+\.", line)) for line in lines}) == 1


def test_the_latex_holds_any_label_and_compiles_where_there_is_latex(mixed, tmp_path):
    label = r"50% \input{x} & $w_1$ #é"
    mixed.ok("table", "m", "--label", f"pso={label}", "--label", "iris=[iris]", "--out", tmp_path / "main.tex")
    text = (tmp_path / "main.tex").read_text()
    assert [text.count(rule) for rule in (r"\toprule", r"\bottomrule", r"\caption", r"\input")] == [1, 1, 1, 0]
    if not shutil.which("pdflatex"):
        pytest.skip("LaTeX is not installed")
    page = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}\input{main}\end{document}"
    (tmp_path / "page.tex").write_text(page)
    done = subprocess.run(
        ["pdflatex", "-interaction=nonstopmode", "page"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout
    assert "Overfull" not in done.stdout


def first_hits(mixed, rows, target):
    traces = swarmsweep.traces(rows, mixed.db)
    return rows["run_id"].map(traces[traces["e_t"] <= target].groupby("run_id")["evaluations"].min())


def test_success_rate_expected_running_time_and_ecdf_follow_from_the_traces(mixed, rows):
    own = rows[rows["dataset"] == "rastrigin"]
    own = own.assign(hit=(hit := first_hits(mixed, own, 0.5)), spent=hit.fillna(own["evaluations_done"]))
    sums = own.groupby("algorithm").agg(spent=("spent", "sum"), hits=("hit", "count")).loc[LEVELS]
    assert sums["hits"].between(1, 9).any()
    data = swarmsweep.table("m", db=mixed.db, target=0.5, datasets=["rastrigin"]).data
    assert data["success_rate"].tolist() == (sums["hits"] / 10).tolist()
    np.testing.assert_allclose(data["ert"], sums["spent"] / sums["hits"])
    lines = swarmsweep.plot("m", "ecdf", mixed.db, datasets="rastrigin", target=0.5).axes[0].lines
    assert [line.get_ydata()[-1] for line in lines] == data["success_rate"].tolist()


def test_convergence_and_box_draw_every_level_as_asked(mixed, rows, tmp_path):
    options = {"db": mixed.db, "order": ["cma_es"], "labels": {"pso": "PSO $", "iris": "Iris"}}
    figure, names = swarmsweep.plot("m", "convergence", **options), ["cma_es", "PSO $", *LEVELS[1:3], *LEVELS[4:]]
    assert [text.get_text() for text in figure.legends[0].get_texts()] == names
    assert [axes.get_title() for axes in figure.axes] == ["Iris", "sphere", "rastrigin", "bbob:2"]
    medians = rows[rows["algorithm"] == "pso"].groupby("dataset")["error"].median()
    ends = [axes.lines[1].get_ydata()[-1] for axes in figure.axes[:2]]
    assert ends == pytest.approx(medians[["iris", "sphere"]].tolist(), rel=1e-4)
    figure.savefig(tmp_path / "figure.pdf")
    assert b"Type3" not in (tmp_path / "figure.pdf").read_bytes()
    assert [text.get_text() for text in swarmsweep.plot("m", "box", **options).axes[0].get_yticklabels()] == names
    with pytest.raises(SwarmsweepError, match="Did you mean 'cma_es'"):
        swarmsweep.plot("m", "box", mixed.db, order=["cmaes"])


def test_results_from_elsewhere_join_however_the_file_is_saved(mixed):
    runs = [(name, 1000.5 + run) for name in ("Sphere", "rastrigin") for run in range(12)]
    frame = pd.DataFrame(runs, columns=["dataset", "e_t"]).assign(algorithm="theirs")
    expected = swarmsweep.compare("m", db=mixed.db, others=frame, control="theirs")
    assert expected.spec.test == "mann_whitney"
    assert set(expected.per_dataset["verdict"][lambda _: expected.per_dataset["b"] == "pso"]) == {"lower"}
    assert "their budget is not known" in str(expected)
    lines = "".join(f"{name};theirs;{value}\n".replace(".", ",") for name, value in runs)
    mixed.write(f"Our results\n\nFunction;Algorithm;E_T\n{lines}\n", "theirs.csv")
    found = swarmsweep.compare("m", db=mixed.db, others=mixed.folder / "theirs.csv", control="theirs")
    pd.testing.assert_frame_equal(found.per_dataset, expected.per_dataset)
    assert "0/0/2" in mixed.ok("table", "m", "--others", "theirs.csv")
    mixed.ok("plot", "m", "box", "--others", "theirs.csv", "--out", "box.png")
    for faulty, words in (
        (frame.assign(algorithm="PSO"), "has algorithm = PSO too"),
        (frame.assign(dataset="sphear"), "Did you mean 'sphere'"),
        (frame.drop(columns="e_t"), "no column e_t"),
        (frame.assign(seed=1), "several rows"),
    ):
        with pytest.raises(SwarmsweepError, match=words):
            swarmsweep.table("m", db=mixed.db, others=faulty)


@pytest.mark.slow
def test_iohinspector_reads_the_export_back(mixed, rows):
    import iohinspector

    mixed.ok("export", "m", "--format", "ioh", "--out", "ioh")
    (manager := iohinspector.DataManager()).add_folder(str(mixed.folder / "ioh"))
    read = manager.load(monotonic=False, include_meta_data=True).to_pandas()
    ends = read.groupby(["function_name", "algorithm_name", "instance"]).agg(
        e_t=("raw_y", "min"), spent=("evaluations", "max")
    )
    own = (
        rows[rows["dataset"] != "iris"]
        .assign(instance=rows["seed"] + 1)
        .set_index(["dataset", "algorithm", "instance"])
    )
    assert len(ends) == len(own) == 180
    np.testing.assert_allclose(ends["e_t"], own["e_t"][ends.index], rtol=1e-6, atol=1e-37)
    assert set(ends["spent"]) == set(own["evaluations_done"])
    assert set(read["function_id"][read["function_name"] == "bbob:2"]) == {2}


@pytest.mark.slow
def test_the_report_of_a_mixed_study_has_the_exhibits(mixed):
    mixed.ok("report", "m")
    names = {path.name.rpartition("-")[2] for path in (mixed.folder / "report").iterdir()}
    assert {"main.tex", "convergence.pdf", "box.pdf", "ecdf.pdf", "targets.csv"} <= names
