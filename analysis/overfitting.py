"""Overfitting, read from the e_g trace. rho_f alone misleads: a network that learnt nothing has rho_f near 1."""

from itertools import repeat

import numpy as np
import pandas as pd

from swarmsweep.analysis import new_data, traces
from swarmsweep.analysis.baselines import trivial_errors
from swarmsweep.analysis.results import CELL, REPLICATE, StoredResults
from swarmsweep.analysis.table import Table
from swarmsweep.core.arrays import Array
from swarmsweep.core.formatting import join_names, pluralise

OVERFIT_LOSS = 5.0  # per cent: Prechelt's GL5
ALPHA = 0.05
MAX_RISE = 50  # as a logarithm, for a run that overflowed
UNDERFIT_RATIO = 1.25
TRIVIAL_SHARE = 0.9
MAX_ROWS = 120
VERDICTS = ("overfits", "underfits", "both", "neither")

RULE = (
    "Medians over seeds. loss_percent is how far e_g has risen since the iteration loss_from. That iteration is where "
    "e_v was lowest, or else a tenth of the run: e_g's own lowest point, lowest_at, is partly luck and would "
    f"exaggerate the rise. A configuration overfits if the loss is above {OVERFIT_LOSS:g}% and a rise is shown "
    f"(p <= {ALPHA}, by a one-tailed t-test on these rows). It underfits if its e_t is at least "
    f"{TRIVIAL_SHARE:.0%} of the mean predictor's error, or if even its e_t is above the data set's best e_g while "
    f"its e_g is over {UNDERFIT_RATIO:g} times that."
)


def rise(e_g: Array, e_v: Array | None) -> tuple[int, float]:
    """An iteration that was picked without e_g, and the log of e_g's ratio since then."""
    start = (len(e_g) - 1) // 10 if e_v is None else int(e_v.argmin())
    with np.errstate(all="ignore"):
        return start + 1, 0.0 if e_g[-1] == e_g[start] else float(np.log(np.float64(e_g[-1]) / e_g[start]))


def per_run(results: StoredResults) -> pd.DataFrame:
    runs = results.runs.dropna(subset="e_g")
    validated = traces.stream(results.database, runs, "e_v") if runs["e_v"].notna().any() else repeat(None)
    rows = []
    for e_g, e_v in zip(traces.stream(results.database, runs, "e_g"), validated, strict=False):
        assert e_g is not None
        rows.append((int(e_g.argmin()) + 1, *rise(e_g, e_v)))
    return runs.join(pd.DataFrame(rows, runs.index, ["lowest_at", "loss_from", "rise"]))


def verdicts_on_rise(runs: pd.DataFrame) -> pd.DataFrame:
    """For each cell: loss_percent, p, and whether it overfits."""
    rises = runs.pivot(index=CELL, columns=REPLICATE, values="rise").clip(-MAX_RISE, MAX_RISE)
    p = new_data.corrected_t(rises.to_numpy(), np.zeros(len(rises)), "greater", ALPHA)["p"].to_numpy()
    loss = 100 * np.expm1(rises.median(axis=1))
    return pd.DataFrame({"loss_percent": loss, "p": p, "over": (loss > OVERFIT_LOSS) & (p <= ALPHA)})


def per_configuration(results: StoredResults) -> pd.DataFrame:
    runs, columns = per_run(results), ["e_t", "e_g", "rho_f", "lowest_at", "loss_from"]
    cells = runs.groupby(CELL, observed=True)[columns].median().join(verdicts_on_rise(runs)).reset_index()
    cells = cells.merge(trivial_errors(results)[[*CELL, "mean_predictor_train"]], how="left")
    units = runs.groupby(CELL, observed=True)["encoded_as"].first().fillna("").to_numpy()
    best = cells.groupby(["dataset", units])["e_g"].transform("min")
    behind = (cells["e_t"] > best) & (cells["e_g"] > UNDERFIT_RATIO * best)
    under, over = behind | (cells["e_t"] >= TRIVIAL_SHARE * cells["mean_predictor_train"]), cells.pop("over")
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
