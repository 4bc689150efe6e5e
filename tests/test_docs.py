"""The manual matches the product."""

import os
import re
import runpy
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
import yaml
from harness import ROOT

import swarmsweep

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_tables_of_parameters_and_measures_follow_their_declarations():
    for page, text in runpy.run_path(ROOT / "scripts/generate_tables.py")["pages"]().items():
        assert page.read_text() == text, "run scripts/generate_tables.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_the_citation_names_this_version():
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text())["version"] == version("swarmsweep")


@pytest.mark.slow
@pytest.mark.timeout(400)
def test_the_tutorial_runs_as_it_is_written(tmp_path):
    commands = re.findall(r"(?s)```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text())
    script = "trap 'swarmsweep services stop' ERR\n" + "".join(commands)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-e", "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Damped PSO" in (tmp_path / "main.tex").read_text()
    counts = """SELECT (SELECT count(*) FROM winners), (SELECT count(*) FROM progress WHERE state <> 'done'), count(*)
        FROM results WHERE phase = 'confirm'"""
    assert swarmsweep.sql(counts, tmp_path / "paper.db").to_numpy().tolist() == [[6, 0, 192]]
