"""Reports, figures, tables and exports, from stored studies."""

import io
from functools import partial

import numpy as np
import pandas as pd
import pytest
from harness import brush, study
from playwright.sync_api import expect

import swarmsweep
from swarmsweep.analysis import overfitting, summaries
from swarmsweep.analysis.contents import chapter
from swarmsweep.analysis.figures.kinds import KINDS, chart_of
from swarmsweep.analysis.output import RECORD
from swarmsweep.analysis.parallel import parallel
from swarmsweep.analysis.results import load
from swarmsweep.analysis.table import Table


def test_the_report_opens_offline_and_can_be_brushed(swept_postgres, page):
    swept_postgres.ok("report", "sweep", "--out", "out")
    folder = swept_postgres.folder / "out"
    page.goto((folder / "index.html").as_uri())
    expect(page.locator("#findings-1")).to_contain_text("flatters")
    expect(page.locator("main")).to_contain_text("Mann-Whitney")
    expect(page.locator("pre")).to_contain_text('name = "sweep"')
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 100) && document.images.length") >= 5
    links = page.eval_on_selector_all(".files a", "links => links.map(link => link.getAttribute('href'))")
    assert sorted([*links, "index.html", RECORD]) == sorted(path.name for path in folder.iterdir())

    page.get_by_role("link", name="Configurations").click()
    expect(page.locator(".count")).to_contain_text("18 of 18")
    brush(page, "v_max", 0, 0.3)
    expect(page.locator(".count")).to_contain_text("6 of 18")
    assert set(page.locator(".parallel td:nth-child(3)").all_inner_texts()) == {"0.001"}


def test_an_awkward_study_is_reported_with_its_gaps_and_names_stay_text(laptop, page):
    name = r"</script><img src=x onerror=boom()> $\\bad{ & 5%"
    more = f"validation_fraction = 0.2\n[variants.'{name}']\ninertia = 1000\n[variants.'=1+1']\n"
    laptop.ok("run", laptop.write(study("<b>x</b>", seeds=3, iterations=40, more=more)))
    laptop.ok("submit", laptop.write(study("<b>x</b>", seeds=4, iterations=40, more=more)))
    laptop.ok("report", "<b>x</b>")
    page.goto((laptop.folder / "report/index.html").as_uri())
    expect(page.locator("h1")).to_have_text("<b>x</b>")
    for words in (
        name,
        "unfinished: 2 of its 8 runs",
        "3 runs overflowed",
        "By mean validation error",
        "too few data sets",
    ):
        expect(page.locator("main")).to_contain_text(words)
    assert "'=1+1" in (laptop.folder / "report/best.csv").read_text() + (laptop.folder / "report/worst.csv").read_text()


def test_the_report_opens_with_its_answer_and_explains_its_symbols(swept_sqlite, page):
    swept_sqlite.ok("report", "sweep", "--out", "first")
    page.goto((swept_sqlite.folder / "first/index.html").as_uri())
    for part in (".answer", ".opening .terms", ".opening img"):
        expect(page.locator(part).first).to_be_in_viewport()
    visible = page.locator("main").inner_text()
    for symbol in ("v_max", "e_g", "c1"):
        assert symbol in visible
        assert symbol in page.locator("dt:visible").all_inner_texts()
    assert "3 data sets (iris, wine, sunspots)" in page.locator(".methods").inner_text()
    assert page.locator("img[alt^=Parallel]").count() == 0  # it is there to be brushed
    page.set_viewport_size({"width": 375, "height": 700})
    page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_the_report_of_a_study_with_failed_runs_names_what_is_missing(laptop):
    laptop.write("def cost(x):\n    assert len(x) < 30\n    return x.sum(axis=-1)", "f.py")
    functions = 'functions = [{ code = "f.py:cost", bounds = [0, 1] }]\n'
    laptop.refused("run", laptop.write(functions + study(more="swarm_size = 30")))
    laptop.ok("submit", laptop.write(functions + study(more="[grid]\nswarm_size = [30, 40]")))
    text = laptop.ok("report", "s") and (laptop.folder / "report/index.html").read_text()
    for words in (
        *("2 runs failed", "No run has finished on cost", "No run has finished with swarm_size=40"),
        *("1 of 2 data sets, 1 of 2 configurations", "Only swarm_size=30 has results so far"),
    ):
        assert words in text


@pytest.mark.parametrize("kind", sorted(KINDS.keys() - {"race", "importance", "dependence"}))
def test_each_figure_comes_in_three_formats(swept_sqlite, kind):
    results = load(swept_sqlite.database, "sweep").select(() if kind == "ranks" else ["iris"], {"algorithm": "pso"})
    files = chart_of(results, kind, by="v_max", **{"target": 0.1} if kind == "ecdf" else {}).render()
    assert [content[:4] for content in files.values()] == [b"%PDF", b"<?xm", b"\x89PNG"]
    assert b"Type3" not in files["pdf"]


def test_plot_writes_the_file_that_is_named(swept_sqlite, tmp_path):
    swept_sqlite.ok("plot", "sweep", "response", "--by", "v_max", "--dataset", "wine", "--out", tmp_path / "a.svg")
    assert {path.name for path in tmp_path.iterdir()} == {"a.svg", RECORD}
    assert "Did you mean 'errors'" in swept_sqlite.refused("plot", "sweep", "eror")


def test_parallel_coordinates_are_normalised_for_each_data_set(swept_sqlite):
    plot = parallel(load(swept_sqlite.database, "sweep"), share=0.34)
    e_g = plot.rows.assign(at=next(axis for axis in plot.axes if axis.name == "e_g%").places)
    assert e_g.groupby("dataset", observed=True)["at"].agg(["min", "max"]).to_numpy().tolist() == [[0, 1]] * 3
    assert (e_g["at"][plot.extreme] == 0).all()
    assert plot.highlighted.sum() == 6


def test_the_bold_cell_is_the_lowest_mean(swept_sqlite):
    table = summaries.mean_table(load(swept_sqlite.database, "sweep"), "e_t")
    for row, column in table.bold:
        best = f"SELECT config_id FROM summary WHERE dataset = '{table.rows[row][0]}' ORDER BY e_t_mean LIMIT 1"
        assert table.header[column] == swept_sqlite.one(best)
    assert table.latex().count(r"\textbf") == table.markdown().count("**") / 2 == 3


def test_text_in_a_table_stays_text():
    table = Table.of("t", "", "", pd.DataFrame({"a_b": [r"[x] \input{y} 5% & |*"], "n": [1.5]}))
    assert r"{[x] {\textbackslash}input\{y\} 5\% \& \textbar{}*} & 1.5 \\" in table.latex()
    assert table.markdown().splitlines()[2] == r"| \[x\] \\input{y} 5% \& \|\* | 1.5 |"


def test_overfitting_is_read_from_the_trace_and_told_from_underfitting(swept_sqlite):
    results = load(swept_sqlite.database, "sweep")
    run = overfitting.per_run(results).nlargest(1, "rise").iloc[0]
    e_g = [
        row[0]
        for row in swept_sqlite.sql(f"SELECT e_g FROM traces WHERE run_id = '{run['run_id']}' ORDER BY iteration")
    ]
    assert (run["lowest_at"], run["loss_from"], run["rise"]) == pytest.approx(
        (np.argmin(e_g) + 1, 6, np.log(e_g[-1] / e_g[5])), rel=1e-4
    )
    cells = overfitting.per_configuration(results)
    assert set(cells[cells["config_id"].str.endswith("0.001")]["verdict"]) == {"underfits"}
    assert "underfits" not in set(cells["verdict"][cells.groupby("dataset")["e_g"].idxmin()])


def test_compare_at_a_budget_reads_the_traces(swept):
    text = swept.ok(
        "compare", "sweep", "--by", "v_max", "--where", "algorithm=pso", "--at-evaluations", 510, "--format", "csv"
    )
    row = pd.read_csv(io.StringIO(text)).query("dataset == 'wine' and b == 'none'").iloc[0]
    assert row["mean_b"] == pytest.approx(
        swept.one(
            """SELECT avg(t.e_g) FROM results JOIN traces t USING (run_id)
            WHERE dataset = 'wine' AND config_id = 'algorithm=pso v_max=none' AND iteration = 20"""
        )
    )
    for options, cause in (
        ({"at_evaluations": 9000}, "only 1,500"),
        ({"at_evaluations": 3}, "need 25"),
        ({"metric": "e_v"}, "No run"),
    ):
        with pytest.raises(swarmsweep.SwarmsweepError, match=cause):
            swarmsweep.compare("sweep", by="v_max", db=swept.db, **options)


def test_python_gives_the_same_comparison_from_a_name_and_from_a_dataframe(swept):
    frame = swarmsweep.results("sweep", db=swept.db).query("algorithm == 'pso'")
    by_name = swarmsweep.compare("sweep", by="v_max", where={"algorithm": "pso"}, db=swept.db)
    pd.testing.assert_frame_equal(swarmsweep.compare(frame, by="v_max").across, by_name.across)
    cursor = swarmsweep.connect(swept.db).cursor()
    cursor.execute("SELECT count(*), max(e_g_median) > 0 FROM summary")
    assert cursor.fetchone() == (18, True)
    with pytest.raises(Exception, match=r"read-?only"):
        cursor.execute("DELETE FROM trace")


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_export_holds_what_the_views_hold(swept, tmp_path, suffix):
    swept.ok("export", "sweep", "--out", tmp_path, "--format", suffix)
    read = pd.read_parquet if suffix == "parquet" else partial(pd.read_csv, converters={"e_g": float})
    results, traces = read(tmp_path / f"results.{suffix}"), read(tmp_path / f"traces.{suffix}")
    assert dict(zip(results["run_id"], results["e_g"], strict=True)) == dict(
        swept.sql("SELECT run_id, e_g FROM results")
    )
    stored = sorted(swept.sql("SELECT run_id, iteration, evaluations, e_g FROM traces"))
    assert traces[["run_id", "iteration", "evaluations"]].to_numpy().tolist() == [list(row[:3]) for row in stored]
    assert traces["e_g"].astype("float32").tolist() == [row[3] for row in stored]


def test_encodings_are_compared_by_error_rate_since_their_squared_errors_have_other_units(laptop):
    laptop.ok("run", laptop.write(study(seeds=3, more='[grid]\nencoding = ["one_hot", "single"]')))
    assert "error_rate" in laptop.refused("compare", "s")
    findings = " ".join(chapter(load(laptop.database, "s")).findings)
    assert "By mean misclassified share" in findings
    assert "e_g" not in findings


def test_a_studys_rows_keep_its_factors_and_ties_have_no_sole_winner(laptop):
    grid = {"algorithm": ["pso", "backprop"], "v_max": [1e5, 1e6]}
    rows = swarmsweep.run(
        swarmsweep.make_study("s", ["iris"], seeds=3, params={"iterations": 30}, grid=grid), db=laptop.db
    )
    for by in grid:
        from_rows, by_name = (swarmsweep.compare(each, by=by, db=laptop.db) for each in (rows, "s"))
        assert (from_rows.notes[0], len(from_rows.per_dataset)) == (by_name.notes[0], 2)
    assert "tie for first" in " ".join(chapter(load(laptop.database, "s")).findings)
