"""An ensemble against its best member."""

import pandas as pd

from swarmsweep.analysis.results import CELL, REPLICATE, StoredResults
from swarmsweep.analysis.significance import two_sample, with_verdicts
from swarmsweep.analysis.table import Table
from swarmsweep.db import reading

ALPHA = 0.05


def errors(results: StoredResults) -> pd.DataFrame:
    """For each run, the ensemble's error and that of its member with the lowest training error.

    The error is the misclassified share, or e_g for a regression.
    """
    with results.database.read() as session:
        rows = reading.members(session, results.study.id)
        members = pd.DataFrame(list(map(tuple, rows.all())), columns=list(rows.keys()))
    best = members.sort_values(["e_t", "member"]).drop_duplicates("run_id").set_index("run_id")
    runs = results.runs
    return runs[[*CELL, *results.factors, *REPLICATE]].assign(
        ensemble=runs["error_rate"].fillna(runs["e_g"]),
        member=runs["run_id"].map(best["error_rate"].astype(float).fillna(best["e_g"])),
    )


def tests_by_row(first: pd.DataFrame, second: pd.DataFrame, test: str) -> pd.DataFrame:
    first, second = first.align(second)
    tests = two_sample(test, first.to_numpy(float), second.to_numpy(float), "two_sided", ALPHA)
    return with_verdicts(tests.set_axis(first.index), "holm", ALPHA).reset_index()


def gain_table(results: StoredResults) -> Table:
    by_seed = errors(results).pivot(index=CELL, columns=REPLICATE, values=["member", "ensemble"])
    ensembles = {(c.dataset, c.config_id) for c in results.cells if c.settings.ensemble_size > 1}
    by_seed = by_seed[by_seed.index.isin(ensembles)]
    data = (
        tests_by_row(by_seed["member"], by_seed["ensemble"], "signed_rank")
        .drop(columns="n_b")
        .rename(columns={"n_a": "n"})
    )
    caption = (
        "The ensemble's error minus that of its member with the lowest training error: the misclassified share, or "
        "e_g for a regression. Signed-rank tests, two-tailed and Holm-corrected, with 95% intervals."
    )
    return Table.of("ensemble-gain", "The ensemble against its best member", caption, data)
