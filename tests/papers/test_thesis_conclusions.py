"""Each of the thesis's conclusions, on made-up runs that support it and on runs that contradict it."""

import itertools

import numpy as np
import pandas as pd
import pytest

from swarmsweep.analysis.frames import results_from_dataframe
from swarmsweep.papers.thesis_conclusions import CONCLUSIONS, Evidence

LEVELS = {
    "baseline": {"algorithm": ["pso", "gcpso"]},
    "vmax": {"v_max": [0.1, 1, 10]},
    "velocity": {"inertia": [0.2, 0.5, 0.7, 0.8, 0.9], "c2": [1.0, 2.0]},
    "swarm-size": {"swarm_size": [5, 25, 50]},
    "activation": {"activation": ["linear", "sigmoid", "tanh"]},
    "steepness": {"steepness": [0.5, 1, 2]},
    "adaptive": {"variant": ["pso_scaled", "lg_scaled", "lg_unscaled"]},
}
RISING, FALLING = (lambda r: 2.0**r.level), (lambda r: 0.5**r.level)
FLAT = lambda r: 1 + (r.level + r.number) % (r.level.max() + 1) / 1e6  # noqa: E731

# For each conclusion in turn: a measure, its values if the conclusion holds, and its values if it does not.
CASES = {
    "baseline": [
        ("e_g", FLAT, RISING),
        ("lowest_at", lambda r: 100, lambda r: 400),
        ("diversity", lambda r: 3, lambda r: 0.3),
    ],
    "vmax": [
        ("diversity", lambda r: 3, lambda r: 0.3),
        ("diversity", RISING, FALLING),
        ("e_t", RISING, FALLING),
        ("e_g", FLAT, RISING),
    ],
    "velocity": [
        ("e_g", lambda r: 1 + (r.level != r.number), RISING),
        ("e_g", lambda r: 1 + (r.inertia < 0.6) * (r.c2 < 1.05), RISING),
    ],
    "swarm-size": [("e_t", RISING, FALLING), ("e_g", FLAT, FALLING), ("diversity", RISING, FALLING)],
    "activation": [
        ("e_t", FALLING, lambda r: 0.5 ** (r.level % 2)),
        ("e_g", FLAT, FALLING),
        ("diversity", lambda r: 1e4**r.level, lambda r: 1e4),
    ],
    "steepness": [("diversity", FALLING, RISING)],
    "adaptive": [("rho_f", RISING, FALLING), ("e_t", RISING, FALLING), ("rho_f", FALLING, RISING)],
}


def evidence(name, measure, values, datasets=10):
    """Each level has the same noise, forwards or backwards. Under FLAT, levels take turns at being lowest."""
    levels, seeds = list(itertools.product(*LEVELS[name].values())), 16
    rows = [
        (f"d{number}", number, level, seed, 1 + (seeds - 1 - seed if level % 2 else seed) / 64, *levels[level])
        for number, level, seed in itertools.product(range(datasets), range(len(levels)), range(seeds))
    ]
    runs = pd.DataFrame(rows, columns=["dataset", "number", "level", "seed", "noise", *LEVELS[name]])
    runs = runs.assign(**dict.fromkeys(["e_t", "e_g", "rho_f", "diversity", "lowest_at"], runs["noise"]))
    runs[measure] *= np.asarray(values(runs), float)
    return Evidence(results_from_dataframe(runs.drop(columns=["number", "level", "noise"]), None, "e_g"), runs)


@pytest.mark.parametrize(
    ("name", "check", "case"),
    [
        pytest.param(name, check, case, id=claim)
        for name, conclusions in CONCLUSIONS.items()
        for (claim, check), case in zip(conclusions, CASES[name], strict=True)
    ],
)
def test_a_conclusion_is_supported_by_runs_that_show_it_and_by_no_others(name, check, case):
    measure, holding, contrary = case
    assert [check(evidence(name, measure, values))[0] for values in (holding, contrary)] == [True, False]


def test_too_few_data_sets_decide_nothing():
    _, check = CONCLUSIONS["adaptive"][0]
    assert check(evidence("adaptive", "rho_f", RISING, datasets=3))[0] is None
