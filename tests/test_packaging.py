"""Every way of installing gives the whole package."""

import shutil
import subprocess
import sys
import zipfile

import pytest
from harness import ROOT

LINKED = ("analysis", "db", "scheduler", "worker")


@pytest.mark.slow
def test_the_docker_context_builds_an_sdist_and_from_it_a_whole_wheel(tmp_path):
    rules = (ROOT / ".dockerignore").read_text().splitlines()
    admitted = {rule[1:] for rule in rules if rule.startswith("!")}
    assert ("*" in rules, admitted) == (
        True,
        {*LINKED, "swarmsweep", "LICENSE", "README.md", "pyproject.toml", "requirements.lock"},
    )
    for name in admitted:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, tmp_path / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / name, tmp_path)
    expected = {
        f"{'swarmsweep/' * (folder in LINKED)}{file.relative_to(tmp_path)}"
        for folder in (*LINKED, "swarmsweep")
        for file in (tmp_path / folder).rglob("*")
        if file.is_file()
    }
    subprocess.run([sys.executable, "-m", "build", "--no-isolation"], cwd=tmp_path, check=True, capture_output=True)
    (wheel,) = (tmp_path / "dist").glob("*.whl")
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info" not in name} == expected


def test_only_db_holds_sql():
    for folder in ("analysis", "scheduler", "worker", "swarmsweep"):
        for file in (file for file in (ROOT / folder).rglob("*.py") if file.resolve().parent != ROOT / "db"):
            assert not any(call in file.read_text() for call in ("session.run(", "session.stream(", "sqlalchemy")), file


@pytest.mark.parametrize("command", [["--help"], ["status"]])
def test_the_quick_commands_import_nothing_heavy(laptop, command):
    laptop.ok("status")
    code = "import sys, atexit, swarmsweep.cli.main as m; atexit.register(lambda: print(*sys.modules))"
    code += f"; m.execute({command})"
    loaded = subprocess.run([sys.executable, "-c", code], cwd=laptop.folder, capture_output=True, text=True).stdout
    assert {"typer", "numpy", "pandas", "msgspec", "celery", "alembic"} & set(loaded.split()) == {"typer"}
