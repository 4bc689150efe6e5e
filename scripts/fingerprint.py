"""Print what a change to the code must not move: run ids, the bits of every result, and the files of a report.

    python scripts/fingerprint.py > before.txt

Run it with two installations on one machine, and compare the outputs. It uses only documented interfaces and the
`network` table, so it works with any release.
"""

import hashlib
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import swarmsweep

VARIANTS: dict[str, dict[str, Any]] = {
    **{name: {"algorithm": name} for name in ("pso", "gcpso", "cooperative_pso", "niche_pso", "backprop")},
    **{name: {"topology": name} for name in ("gbest", "von_neumann")},
    **{name: {"activation": name} for name in ("tanh", "linear", "adaptive", "relu", "product")},
    **{f"backprop_{name}": {"algorithm": "backprop", "activation": name} for name in ("tanh", "linear", "relu")},
    "diverging_backprop": {"algorithm": "backprop", "activation": "linear", "rate": 5},
    "deep": {"hidden_layers": 3, "steepness": 0.7, "output_activation": "linear"},
    "deep_backprop": {"algorithm": "backprop", "hidden_layers": 2, "weight_decay": 0.01, "ensemble_size": 2},
    "ensemble": {"ensemble_size": 3, "weight_decay": 0.001, "measures": ["saturation"]},
    "united": {"algorithm": "niche_pso", "merge": "unite", "niche_threshold": 0.1},
    "scheduled": {"inertia_end": 0.2, "c1_end": 0.5, "c2_end": 2, "v_max": 1, "v_max_decay": 3, "weight_bound": 2},
    "constricted": {"constriction": 1, "c1": 2.05, "c2": 2.05, "neighbourhood_size": 3, "swarm_size": 7},
    "overflowing": {"inertia": 1000},
    "exact": {"precision": "float64", "generator": "mt19937", "start_range": 2},
    "unscaled": {"scaling": "none", "activation": "adaptive", "split": "ordered", "train_fraction": 0.5},
    "scaled_on_all": {"scaling": "targets", "scale_on": "all", "validation_fraction": 0.3},
    "stop_on_loss": {"stop": "generalisation_loss", "patience": 4},
    "stop_on_stagnation": {"stop": "stagnation", "patience": 5},
    "stop_on_target": {"stop": "target_error", "target_error": 0.1},
}
SMALL = {"iterations": 60}
MEASURES = "e_t e_g e_v rho_f diversity error_rate train_error_rate disagreement niches saturation overflowed"


def studies() -> list[Any]:
    source = np.random.default_rng(0)
    own = pd.DataFrame(source.normal(size=(1500, 3)).round(3), columns=["a", "b", "c"]).eval("y = a * b\nz = 90 * c")
    own = own.assign(a=own["a"].mask(own["a"] > 2), kind=source.choice(["p", "q", "r"], 1500, p=[0.6, 0.399, 0.001]))
    sets = ["iris", "wdbc", "sunspots", "servo", {"data": own, "target": ["y", "z"]}]
    return [
        swarmsweep.make_study("methods", sets, seeds=3, params=SMALL, variants=VARIANTS),
        swarmsweep.make_study("codes", ["glass"], seeds=6, params=SMALL, grid={"encoding": ["single", "binary"]}),
        swarmsweep.make_study("points", sets[:3], seeds=2, sobol={"points": 16, "inertia": [0, 1], "c1": [0, 2]}),
    ]


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def main(folder: Path) -> None:
    db = folder / "swarmsweep.db"
    for study in studies():
        rows = swarmsweep.run(study, db=db).set_index("run_id", drop=False)
        traces = swarmsweep.traces(rows, db=db).groupby("run_id")
        networks = swarmsweep.sql("SELECT * FROM network ORDER BY run_id, member", db=db).groupby("run_id")
        for run_id, row in rows.iterrows():
            parts = row[[*MEASURES.split(), "evaluations_done"]], traces.get_group(run_id), networks.get_group(run_id)
            digests = (digest(repr(part.to_numpy().tolist()).encode()) for part in parts)
            print(run_id, row["dataset"], row["config_id"], *digests)
        for file in sorted(swarmsweep.report(study.name, folder / study.name, db=db).parent.iterdir()):
            if file.suffix in (".csv", ".md", ".png") and file.stem != "provenance":
                print(study.name, file.name, digest(file.read_bytes()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
