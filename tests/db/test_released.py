"""What users stored with a released version opens whole.

Each archive in `released/` was written by that release: a SQLite file and a PostgreSQL dump with own data, an ensemble,
a plug-in and a run that was interrupted after 26 iterations; their inputs; and what its views and `predict` gave.
"""

import json

import pytest
from harness import ARCHIVES, unpack

NO_ITERATION_TWICE = """
from swarmsweep.trainer.recorder import Recorder
record = Recorder.record
Recorder.record = lambda self, index, optimiser: record(self, index, optimiser) if index >= 26 else 1 / 0
"""


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.stem)
def test_a_released_database_opens_whole_and_its_runs_are_reused_and_resumed(user, archive):
    kind = unpack(user, archive)
    for view, before in json.loads((user.folder / f"{kind}.json").read_text()).items():
        after = json.loads(user.ok("sql", f"SELECT {', '.join(before[0])} FROM {view}", "--format", "json"))
        assert sorted(after, key=str) == sorted(before, key=str)
    assert user.sql("SELECT DISTINCT variant, route FROM runs WHERE study = 'done' ORDER BY 1") == [
        *(("ensemble", "tanh"), ("linear", None), ("plain", "tanh"), ("plugin", "tanh"))
    ]
    assert "0 new, 8 reused (8 done)" in user.ok("run", "done.toml")
    with_plugin = user.one("SELECT min(run_id) FROM results WHERE variant = 'plugin'")
    assert user.ok("predict", with_plugin, "own.csv") == (user.folder / f"{kind}-predicted.csv").read_text()

    user.patch_python(NO_ITERATION_TWICE)
    user.ok("run", "cut.toml")
    (earlier,) = json.loads(user.one("SELECT resumed_from FROM runs WHERE study = 'cut'"))
    assert earlier == {"until": 26, "arithmetic": {"kernel version": 3}}
