"""Overfitting, read from the e_g trace. rho_f alone misleads: a network that learnt nothing has rho_f near 1."""

import numpy as np
import pandas as pd

from swarmsweep.analysis import traces
from swarmsweep.analysis.baselines import trivial_errors
from swarmsweep.analysis.results import CELL, StoredResults
from swarmsweep.analysis.table import Table
from swarmsweep.core.formatting import join_names, pluralise

OVERFIT_LOSS = 5.0  # per cent: Prechelt's GL5
UNDERFIT_RATIO = 1.25
TRIVIAL_SHARE = 0.9
MAX_ROWS = 120
VERDICTS = ("overfits", "underfits", "both", "neither")

RULE = (
    "Medians over seeds. lowest_at is the iteration at which e_g was lowest, and loss_percent is how far e_g has "
    f"risen since. A configuration overfits if that loss is above {OVERFIT_LOSS:g}%. It underfits if its e_t is "
    f"at least {TRIVIAL_SHARE:.0%} of the mean predictor's error, or if even its e_t is above the data set's best "
    f"e_g while its e_g is over {UNDERFIT_RATIO:g} times that."
)


def per_run(results: StoredResults) -> pd.DataFrame:
    rows = []
    with np.errstate(all="ignore"):
        for e_g in traces.stream(results.database, results.runs, "e_g"):
            assert e_g is not None
            lowest = int(e_g.argmin())
            rows.append((lowest + 1, 0.0 if e_g[-1] == e_g[lowest] else 100 * (float(e_g[-1] / e_g[lowest]) - 1)))
    found = pd.DataFrame(rows, results.runs.index, ["lowest_at", "loss_percent"])
    return pd.concat([results.runs[[*CELL, "seed", "run_id", "e_t", "e_g", "rho_f"]], found], axis=1)


def per_configuration(results: StoredResults) -> pd.DataFrame:
    columns = ["e_t", "e_g", "rho_f", "lowest_at", "loss_percent"]
    cells = per_run(results).groupby(CELL, observed=True)[columns].median().reset_index()
    cells = cells.merge(trivial_errors(results)[[*CELL, "mean_predictor"]], how="left")
    best = cells.groupby(["dataset", "mean_predictor"])["e_g"].transform("min")
    behind = (cells["e_t"] > best) & (cells["e_g"] > UNDERFIT_RATIO * best)
    under = behind | (cells["e_t"] >= TRIVIAL_SHARE * cells["mean_predictor"])
    over = cells["loss_percent"] > OVERFIT_LOSS
    return cells.assign(verdict=np.select([over & ~under, under & ~over, over & under], VERDICTS[:3], VERDICTS[3]))


def table(cells: pd.DataFrame) -> Table:
    if len(cells) <= MAX_ROWS:
        return Table.of("overfitting", "Overfitting and underfitting", RULE, cells)
    counts = pd.crosstab(cells["dataset"], cells["verdict"]).reindex(cells["dataset"].unique())
    shown = counts.reindex(columns=list(VERDICTS), fill_value=0).reset_index()
    caption = f"Configurations with each verdict; the CSV form has a row for each. {RULE}"
    return Table.of("overfitting", "Overfitting and underfitting", caption, cells, shown)


def sentence(cells: pd.DataFrame) -> str:
    parts = []
    for verb, word in (("overfit", "overfits"), ("underfit", "underfits")):
        found = cells[cells["verdict"].isin([word, "both"])]
        places = f" (on {join_names(found['dataset'].unique())})" if len(found) else ""
        parts.append(f"{len(found):,} {verb}{'s' * (len(found) == 1)}{places}")
    return f"Of {pluralise(len(cells), 'pairing')} of a data set and a configuration, {' and '.join(parts)}."
