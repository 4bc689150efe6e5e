"""Reports on the papers' own studies."""

import re

import numpy as np
import pandas as pd
import pytest

from swarmsweep.analysis.contents import chapter
from swarmsweep.analysis.results import load
from swarmsweep.datasets.built_in import built_in
from swarmsweep.papers import ensemble_paper, published
from swarmsweep.papers.sections import add_paper_sections
from swarmsweep.papers.studies import COLLECTIONS, FILES
from swarmsweep.papers.thesis_conclusions import CONCLUSIONS
from swarmsweep.trainer.problems.network.splits import split_rows


def shortened(user, monkeypatch, name, seeds):
    """The study with a tiny budget, which then counts as the original."""
    text = re.sub(r"seeds = \d+", f"seeds = {seeds}", FILES[name].read_text()).replace('"ozone",', "")
    file = user.write(text.replace("50000", "60" if name == "ensembles" else "300"))
    monkeypatch.setitem(FILES, name, user.folder / file)
    return file


@pytest.mark.slow
def test_a_bundled_study_is_set_beside_the_thesis(laptop, monkeypatch):
    laptop.ok("run", shortened(laptop, monkeypatch, "adaptive", 1))
    laptop.ok("report", "thesis")
    cells = pd.read_csv(laptop.folder / "report/published.csv")
    ours = laptop.one("SELECT e_g FROM results WHERE dataset = 'iris' AND variant = 'lg_unscaled'")
    cell = cells.query("dataset == 'iris' and levels == 'variant=lg_unscaled' and measure == 'e_g'")
    assert (len(cells), cell["ours"].item()) == (90, pytest.approx(ours))
    assert len(pd.read_csv(laptop.folder / "report/conclusions.csv")) == 3
    assert "no results yet: baseline" in (laptop.folder / "report/index.html").read_text()


@pytest.mark.parametrize(
    ("old", "new", "original"),
    [
        ("seeds = 1", "seeds = 2", "baseline"),
        ('name = "baseline"', 'name = "mine"', "baseline"),
        ("[params]", "[params]\nsteepness = 2", None),
        ('"gcpso"', '"gcpso", "cooperative_pso"', None),
    ],
)
def test_only_the_name_and_the_seeds_may_differ_from_the_thesis(laptop, monkeypatch, old, new, original):
    text = (laptop.folder / shortened(laptop, monkeypatch, "baseline", 1)).read_text()
    assert old in text
    laptop.ok("run", laptop.write(text.replace(old, new), "changed.toml"))
    assert published.original_of(load(laptop.database, laptop.one("SELECT study FROM progress"))) == original


@pytest.mark.slow
@pytest.mark.parametrize("name", COLLECTIONS["thesis"])
def test_each_study_of_the_thesis_is_judged_on_its_stored_runs(laptop, monkeypatch, name):
    laptop.ok("run", shortened(laptop, monkeypatch, name, 2))
    lead = add_paper_sections([found := chapter(load(laptop.database, name))])
    conclusions, beside = found.sections[0].items
    assert conclusions.data.iloc[:, 0].tolist() == [claim for claim, _ in CONCLUSIONS[name]]
    assert all(re.search(r"\d", evidence) for evidence in conclusions.data["evidence"])
    assert len(beside.data) == (published.printed()["study"] == name).sum()
    assert found.answers[0].headline.startswith(lead)


def test_ensembles_are_stored_like_any_run_and_set_beside_their_paper(cluster, monkeypatch):
    cluster.worker(slots=2)
    cluster.ok("run", shortened(cluster, monkeypatch, "ensembles", 3))
    cluster.assert_undisturbed()
    assert cluster.sql(
        """SELECT variant, count(DISTINCT run_id), count(*), count(diversity), count(niches), count(disagreement)
        FROM results JOIN (SELECT run_id FROM members WHERE e_g > 0) AS m USING (run_id) GROUP BY 1 ORDER BY 1"""
    ) == [("gde", 27, 189, 0, 0, 189), ("npsoe", 27, 189, 189, 189, 189)]
    assert cluster.sql("SELECT count(niches), count(diversity), min(niches) FROM traces") == [(27 * 60, 27 * 60, 0)]

    results = load(cluster.database, "ensembles")
    assert len(ensemble_paper.hypotheses(results).data) == 27
    classes, settings = built_in("wine").targets[:, 0].astype(int), results.select(["wine"]).settings[0]
    splits = [split_rows(built_in("wine"), settings, seed, 0) for seed in range(3)]
    misses = np.mean([classes[held_out] != np.bincount(classes[train]).argmax() for train, _, held_out in splits])
    trivial = ensemble_paper.beside(results).data.query("dataset == 'wine'")["trivial"]
    assert trivial.tolist() == pytest.approx([misses] * 2)
    cluster.ok("report", "ensembles")
    assert {"niches.pdf", "ensemble-gain.tex"} <= {path.name for path in (cluster.folder / "report").iterdir()}
    assert len(pd.read_csv(cluster.folder / "report/hypotheses.csv")) == 27
    page = (cluster.folder / "report/index.html").read_text()
    assert re.search(r"That NPSOE beats GDE is shown on \d of 9 data sets", page)
    assert "not comparable" in page
