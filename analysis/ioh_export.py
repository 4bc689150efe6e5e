"""Runs on functions in IOHprofiler's format: a JSON file for each configuration and function, with its .dat files."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from swarmsweep.analysis import traces
from swarmsweep.analysis.conditions import DIMENSIONS
from swarmsweep.analysis.output import FileSet, Writer
from swarmsweep.analysis.results import StoredResults
from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.db import reading
from swarmsweep.trainer.problems.function import bbob
from swarmsweep.trainer.problems.function.classic import CLASSIC

FORMAT_VERSION = "0.3.18"
FIRST_CLASSIC, FIRST_OWN = 101, 1001  # function ids; BBOB has 1 to 24


def _scenario(results: StoredResults, runs: pd.DataFrame, file: Path) -> dict[str, Any]:
    """A line for each iteration that improved, and for the last. Readers find a run by its line for evaluation 1."""
    described = []
    with results.database.read() as session:
        points = reading.best_weights(session, runs["run_id"].tolist())
    with file.open("w") as lines:
        for run, trace in zip(runs.itertuples(), traces.stream(results.database, runs, "e_t"), strict=True):
            assert trace is not None
            improved = np.flatnonzero(np.diff(trace, prepend=np.inf) < 0)
            rows = np.union1d(improved, [len(trace) - 1])
            spent = (rows + 1) * run.evaluations_done // run.iterations_done
            lines.write("evaluations raw_y\n" + f"1 {trace[0]:.9g}\n" * int(spent[0] > 1))
            lines.writelines(map("{} {:.9g}\n".format, spent.tolist(), trace[rows].tolist(), strict=True))
            width = len(points[run.run_id]) // int(runs[DIMENSIONS].iloc[0])
            x = np.frombuffer(points[run.run_id], f"<f{width}").tolist()
            best = {"evals": int(spent[len(improved) - 1]), "y": min(run.e_t, np.finfo(float).max), "x": x}
            described.append({"instance": bbob.instance_of(run.seed), "evals": run.evaluations_done, "best": best})
    return {"dimension": int(runs[DIMENSIONS].iloc[0]), "path": file.name, "runs": described}


def export(results: StoredResults, folder: Path, force: bool) -> list[Path]:
    if not results.functions:
        raise SwarmsweepError(f"IOHprofiler's format is for functions, and {results.name} has none.")
    numbers = {name: number for number, name in enumerate(results.functions, FIRST_OWN)}
    numbers |= {name: number for number, name in enumerate(CLASSIC, FIRST_CLASSIC)} | bbob.NUMBERS
    runs, factors = results.select(results.functions).runs, [name for name in results.factors if name != "dimensions"]
    names = (
        runs[factors[0]] if len(factors) == 1 else runs["config_id"].str.replace(r"dimensions=\d+ ?", "", regex=True)
    )
    files = FileSet.of("ioh export", results.study, results.runs["run_id"])
    with Writer.beside(results.database, force).folder(folder, files) as staging:
        for place, (algorithm, own) in enumerate(runs.groupby(names, observed=True, sort=False), 1):
            for function, part in own.groupby("dataset", observed=True):
                stem = f"IOHprofiler_f{numbers[function]}_{place}_{re.sub(r'[^A-Za-z0-9]+', '-', algorithm)[:40]}"
                about = {
                    **{"version": FORMAT_VERSION, "suite": "BBOB" if function in bbob.NUMBERS else "swarmsweep"},
                    **{"function_id": numbers[function], "function_name": function, "maximization": False},
                    "algorithm": {"name": algorithm.strip() or "default", "info": results.name},
                    "attributes": ["evaluations", "raw_y"],
                    "scenarios": [
                        _scenario(results, same, staging / f"{stem}_DIM{dimensions:.0f}.dat")
                        for dimensions, same in part.groupby(DIMENSIONS)
                    ],
                }
                (staging / f"{stem}.json").write_text(json.dumps(about))
        return [folder / file.name for file in sorted(staging.iterdir())]
