"""What agreement with the thesis is worth: its `vmax` study, done rightly and with three deliberate faults."""

import tempfile
import tomllib
from pathlib import Path
from typing import Any

import pandas as pd
from common import QUICK, print_header, print_row

import swarmsweep
from swarmsweep.analysis.frames import results_from_dataframe
from swarmsweep.api.catalogue import BUNDLED
from swarmsweep.papers import published

FAULTS: dict[str, dict[str, Any]] = {
    "none": {},
    "a wrong topology, `gbest`": {"topology": "gbest"},
    "the clamp is ignored": {"v_max": None},
    "a tenth of the budget": {"evaluations": 50 if QUICK else 5000},
}


def results_with(fault: dict[str, Any], name: str, db: Path) -> pd.DataFrame:
    study = tomllib.loads(BUNDLED["vmax"].read_text("utf-8")) | {"name": name}
    study["datasets"] = [each for each in study["datasets"] if each not in published.GENERATED]
    study["params"] |= ({"evaluations": 500} if QUICK else {}) | fault
    study["seeds"] = 2 if QUICK else study["seeds"]
    if "v_max" not in fault:
        return swarmsweep.run(swarmsweep.make_study(**study), db)
    clamps = study.pop("grid")["v_max"]
    runs = swarmsweep.run(swarmsweep.make_study(**study), db)
    return pd.concat(runs.assign(config_id=f"v_max={clamp}") for clamp in clamps)


def main() -> None:
    print_header("fault", "`e_t` means that agree", "`e_g` means that agree", "diversities that agree")
    with tempfile.TemporaryDirectory() as folder:
        for number, (words, fault) in enumerate(FAULTS.items()):
            runs = results_with(fault, f"control{number}", Path(folder, "controls.db"))
            cells = published.beside(results_from_dataframe(runs, None, "e_g"), "vmax")
            print_row(words, *("{} of {}".format(*published.agreement(cells, m)) for m in ("e_t", "e_g", "diversity")))


if __name__ == "__main__":
    main()
