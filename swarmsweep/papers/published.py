"""The papers' printed figures beside ours."""

import math
import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd

from swarmsweep.analysis.results import Results, StoredResults, as_number
from swarmsweep.analysis.summaries import statistics
from swarmsweep.analysis.table import Table
from swarmsweep.papers.studies import FILES

PUBLISHED_SEEDS = 30
STANDARD_ERRORS = 3
GENERATED = ("henon", "logistic", "mackey_glass", "ts5")
AGREES, DIFFERS = "agrees", "differs"

RULE = (
    f"Two means agree if they differ by at most {STANDARD_ERRORS} standard errors of their difference; where the "
    "thesis prints no standard deviation, ours stands in for it. The four generated series are shown but not "
    "tested, since the thesis gives neither their starting values nor their noise. Nor are medians."
)


@cache
def printed() -> pd.DataFrame:
    with (files("swarmsweep.papers") / "published.csv").open() as file:
        return pd.read_csv(file, dtype={"table": str})


def _experiment_keys(source: str) -> dict[str, Any]:
    return {k: v for k, v in tomllib.loads(source).items() if k not in ("name", "description", "compare", "seeds")}


def original_of(results: StoredResults) -> str | None:
    """The bundled study that this one is, whatever its name and seeds. A changed copy is none."""
    own = _experiment_keys(results.study.source)
    for name, path in FILES.items():
        if _experiment_keys(path.read_text("utf-8")) == own and (printed()["study"] == name).any():
            return name
    return None


def _same_level(printed_level: str, ours: str) -> bool:
    """The thesis rounds, or cuts off, to the digits that it prints."""
    if (value := as_number(printed_level)) is None or (own := as_number(ours)) is None:
        return printed_level == ours
    decimals = len(printed_level.partition(".")[2])
    return math.isclose(value, own, abs_tol=10.0**-decimals if decimals > 1 else 0)


def beside(results: Results, original: str) -> pd.DataFrame:
    """A row for each printed cell that has runs here."""
    configurations = results.means.drop_duplicates("config_id").to_dict("records")

    def config_id(levels: str) -> str | None:
        wanted = dict(level.split("=") for level in levels.split())
        fits = (c for c in configurations if all(_same_level(value, c[name]) for name, value in wanted.items()))
        return next((str(c["config_id"]) for c in fits), None)

    cells = printed()[printed()["study"] == original]
    cells = cells.assign(config_id=cells["levels"].map({each: config_id(each) for each in cells["levels"].unique()}))
    ours = pd.concat(statistics(results, name).assign(measure=name) for name in results.measures)
    cells = cells.rename(columns={"value": "published", "sd": "published_sd"}).merge(ours)
    cells["ours"] = cells["mean"].where(cells["statistic"] == "mean", cells["median"])
    error = np.sqrt(cells["sd"] ** 2 / cells["n"] + cells["published_sd"].fillna(cells["sd"]) ** 2 / PUBLISHED_SEEDS)
    tested = (cells["statistic"] == "mean") & ~cells["dataset"].isin(GENERATED) & np.isfinite(error)
    cells["z"] = ((cells["ours"] - cells["published"]) / error).where(tested)
    cells["verdict"] = np.select([~tested, cells["z"].abs() <= STANDARD_ERRORS], ["not tested", AGREES], DIFFERS)
    columns = ["table", "dataset", "levels", "measure", "statistic", "published", "published_sd", "ours", "sd", "z"]
    return cells[[*columns, "verdict"]]


def agreement(cells: pd.DataFrame, measure: str) -> tuple[int, int]:
    """How many of its tested means agree, and how many were tested."""
    verdicts = cells.loc[cells["measure"] == measure, "verdict"]
    return int((verdicts == AGREES).sum()), int(verdicts.isin([AGREES, DIFFERS]).sum())


def table(cells: pd.DataFrame) -> Table:
    return Table.of("published", "The published figures beside ours", RULE, cells, cells.assign(z=cells["z"].round(1)))
