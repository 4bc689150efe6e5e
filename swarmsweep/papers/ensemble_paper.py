"""The ensemble paper's three hypotheses (Castillo, Nitschke and Engelbrecht), and its errors beside ours."""

import numpy as np
import pandas as pd

from swarmsweep.analysis.baselines import trivial_errors
from swarmsweep.analysis.ensembles import errors, tests_by_row
from swarmsweep.analysis.results import CELL, REPLICATE, StoredResults
from swarmsweep.analysis.significance import LOWER
from swarmsweep.analysis.table import Table
from swarmsweep.core.formatting import format_number, join_names
from swarmsweep.papers.published import printed

NOT_COMPARABLE = ("glass", "wpbc")  # the paper words them as two-way tasks, which their data do not hold

HYPOTHESES = {
    "H1": "the GDE ensemble beats its best member",
    "H2": "the NPSOE ensemble beats its best member",
    "H3": "NPSOE beats GDE",
}
# Its Table 2: the hypotheses that it accepts for each task.
ACCEPTED = {
    **{"random_patterns": "H1 H2 H3", "glass": "H3", "abalone": "H2", "wine": "H2", "ozone": "H2 H3", "wpbc": "H1 H2"},
    **{"friedman1": "H1 H2 H3", "auto_mpg": "H1 H2 H3", "computer_hardware": "H2 H3", "servo": "H2 H3"},
}


def hypotheses(results: StoredResults) -> Table:
    by_seed = errors(results).pivot(index="dataset", columns=["variant", *REPLICATE], values=["member", "ensemble"])
    pairs = {
        "H1": (("member", "gde"), ("ensemble", "gde")),
        "H2": (("member", "npsoe"), ("ensemble", "npsoe")),
        "H3": (("ensemble", "gde"), ("ensemble", "npsoe")),
    }
    by_seed = by_seed.sort_index(axis=1)
    data = pd.concat(
        {name: tests_by_row(by_seed[a], by_seed[b], "t") for name, (a, b) in pairs.items()}, names=["hypothesis"]
    )
    data = data.reset_index("hypothesis").reset_index(drop=True)
    data["ours"] = np.select(
        [data["verdict"] == LOWER, data["verdict"] == "higher"], ["accepted", "reversed"], data["verdict"]
    )
    data["paper"] = ["accepted" if row.hypothesis in ACCEPTED[row.dataset] else "rejected" for row in data.itertuples()]
    shown = pd.DataFrame({"dataset": data["dataset"].unique()})
    for name, rows in data.groupby("hypothesis"):
        shown[f"{name}, ours"] = [f"{row.ours} (p = {row.p_adjusted:.2g})" for row in rows.itertuples()]
        shown[f"{name}, paper"] = rows["paper"].to_numpy()
    caption = (
        f"{'; '.join(f'{name}: {text}' for name, text in HYPOTHESES.items())}. The best member is the one with the "
        "lowest training error. Independent t-tests as in the paper, two-tailed, here Holm-corrected over the data "
        "sets; the CSV form also has the uncorrected p. Reversed means that the opposite was shown."
    )
    return Table.of("hypotheses", "The three hypotheses (the paper's Table 2)", caption, data, shown)


def findings(table: Table) -> list[str]:
    sentences = []
    for name, rows in table.data.groupby("hypothesis"):
        accepted, reversed_ = (rows["dataset"][rows["ours"] == word] for word in ("accepted", "reversed"))
        sentences.append(
            f"That {HYPOTHESES[name]} is shown on {len(accepted)} of {len(rows)} data sets"
            + (f" ({join_names(accepted)})" if len(accepted) else "")
            + f"; the paper has {(rows['paper'] == 'accepted').sum()}."
            + (f" The opposite is shown on {join_names(reversed_)}." if len(reversed_) else "")
        )
    return [*sentences, "As in the paper, both get equal iterations, so NPSOE spends 4.3 times the evaluations."]


def beside(results: StoredResults) -> Table:
    ours = errors(results).groupby(CELL, observed=True)["ensemble"].agg(ours="mean", sd="std").reset_index()
    paper = (
        printed()
        .query("study == 'ensembles'")
        .rename(columns={"levels": "config_id", "value": "published", "sd": "published_sd"})
    )
    data = ours.merge(paper[[*CELL, "measure", "published", "published_sd"]]).merge(trivial_errors(results))
    data["trivial"] = data.pop("majority_class").fillna(data.pop("mean_predictor"))
    rows = []
    for dataset, cells in data.groupby("dataset", sort=False):
        row = {"dataset": dataset, "measure": cells["measure"].iloc[0]}
        for cell in cells.itertuples():
            method = cell.config_id.removeprefix("variant=").upper()
            row[f"{method}, ours"] = f"{format_number(cell.ours, 3)} ({format_number(cell.sd, 2)})"
            row[f"{method}, paper"] = f"{cell.published:g} ({cell.published_sd:g})"
        rows.append(
            row | {"trivial": cells["trivial"].iloc[0], "remark": "not comparable" * (dataset in NOT_COMPARABLE)}
        )
    caption = (
        "Mean (standard deviation) on the generalisation patterns. Trivial is the error of always answering the "
        "commonest class, or the mean. The paper does not give its data preparation or units, so no cell is tested."
    )
    return Table.of("published", "Errors (the paper's Table 3)", caption, data, pd.DataFrame(rows))
