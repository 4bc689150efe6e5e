"""Each benchmark still runs, at a tiny size. No time is asserted."""

import subprocess
import sys

import pytest
from harness import ROOT

pytestmark = [pytest.mark.slow, pytest.mark.timeout(400)]

LAST_WORDS = {
    "chaos": "0 lost, 0 duplicated, 0 different; the same winners",
    "claims": "picked by e_v",
    "controls": "a tenth of the budget",
    "interfaces": "| 200 × 8 |",
    "losses": "| backprop |",
    "optimisers": "| adam | sunspots |",
    "scale": "most attempts",
    "shapes": "| abalone |",
    "sweep": "submit velocity",
    "training": "geometric mean",
    "tuning": "workers busy",
}


@pytest.mark.parametrize("script", LAST_WORDS)
def test_a_benchmark_runs_to_its_end(script, tmp_path):
    command = [sys.executable, ROOT / f"benchmarks/{script}.py", "--quick"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert LAST_WORDS[script] in done.stdout


def test_the_scripts_that_need_root_or_run_the_others_still_import():
    subprocess.run([sys.executable, "-c", "import everything, partition"], cwd=ROOT / "benchmarks", check=True)
