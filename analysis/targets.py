"""Fixed targets: how often and how soon a run's error falls to a value (Hansen et al. 2016)."""

from dataclasses import replace

import numpy as np
import pandas as pd

from swarmsweep.analysis import protocol, traces
from swarmsweep.analysis.compare import strata
from swarmsweep.analysis.labels import Labels
from swarmsweep.analysis.results import Results, StoredResults
from swarmsweep.analysis.table import CaptionedTable, Table
from swarmsweep.core.arrays import Array
from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.db.arrays import load_dataset

FINAL_TARGET = 1e-8
USUAL_TARGETS = np.logspace(2, -8, 51)  # COCO's


def with_known_optimum(results: StoredResults) -> list[str]:
    """The functions on which e_t is a distance from the optimum, so that the usual targets mean something."""
    ids = {cell.dataset: cell.dataset_id for cell in results.cells if cell.dataset in results.functions}
    with results.database.read() as session:
        return [name for name, key in ids.items() if load_dataset(session, key).optimum is not None]


def with_traces(results: Results, metric: str) -> StoredResults:
    if not isinstance(results, StoredResults) or results.outside:
        raise SwarmsweepError("This reads stored traces, which results from elsewhere do not have.")
    if metric == "rho_f" or not results.has_trace(metric):
        raise SwarmsweepError(f"{metric} has no trace. These have one: {', '.join(results.traced)}.")
    return replace(results, runs=results.runs.dropna(subset=metric))


def hitting_times(results: StoredResults, metric: str, targets: Array) -> Array:
    """(runs, targets): the evaluations at the end of the first iteration that reached each, or infinity."""
    runs, sign = results.runs, results.declared[metric].sign
    steps, times = (
        (runs["evaluations_done"] / runs["iterations_done"]).to_numpy(),
        np.full((len(runs), len(targets)), np.inf),
    )
    for dataset, rows in runs.groupby("dataset", observed=True).indices.items():
        found = traces.stream(results.database, runs.iloc[rows], results.source_of(metric, dataset))
        for row, trace in zip(rows, found, strict=True):
            if trace is not None:
                before = np.maximum.accumulate(-sign * trace).searchsorted((-sign * targets).astype(np.float32))
                times[row] = np.where(before < len(trace), (before + 1) * steps[row], np.inf)
    return times


def table(results: Results, by: str, metric: str, target: float, labels: Labels) -> Table:
    results = with_traces(results, metric)
    runs, times = results.runs, hitting_times(results, metric, np.array([target]))[:, 0]
    runs = runs.assign(given=strata(runs, results.factors, by, []), level=runs[by], reached=np.isfinite(times))
    grouped = runs.assign(spent=np.fmin(times, runs["evaluations_done"])).groupby(
        ["given", "dataset", "level"], observed=True
    )
    data = grouped.agg(n=("reached", "size"), successes=("reached", "sum"), ert=("spent", "sum"))
    data = data.assign(ert=data["ert"] / data["successes"], success_rate=data["successes"] / data["n"])
    levels = labels.arranged(results.levels(by))
    ert, rates = (data[name].unstack("level")[levels] for name in ("ert", "success_rate"))
    rows = [
        [
            labels.of(dataset) + f", {given}" * bool(given),
            *("" if pd.isna(rate) else f"{time:,.0f} ({rate:.0%})" for time, rate in zip(own, shares, strict=True)),
        ]
        for (given, dataset), own, shares in zip(ert.index, ert.to_numpy(), rates.to_numpy(), strict=True)
    ]
    fastest = ert.eq(ert.min(axis=1), axis=0) & np.isfinite(ert)
    bold = {(row, column + 1) for row, column in np.argwhere(fastest.to_numpy()).tolist()}
    caption = (
        f"Expected running time until {metric} reaches {target:g}, and in brackets the share of runs that reach it. "
        "The time is the evaluations that all runs spent before reaching the target, over the number that did; "
        f"inf means that none did. The lowest is in bold. {protocol.describe(results)}"
    )
    data = data.reset_index().rename(columns={"level": by})
    data = data.drop(columns=[] if data["given"].astype(bool).any() else "given")
    return CaptionedTable(
        "targets", "Reaching a target", caption, data, [results.noun, *map(labels.of, levels)], rows, bold
    )
