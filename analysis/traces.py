"""Whole traces, read a few hundred at a time and reduced at once, so that memory does not grow with the study."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from swarmsweep.core.arrays import Array
from swarmsweep.db import bulk
from swarmsweep.db.connection import Database

CHUNK_VALUES = 1_000_000
POINTS = 150


def stream(database: Database, runs: pd.DataFrame, name: str, at: Array | None = None) -> Iterator[Array | None]:
    """The named trace of each run in turn, whole or `at` some indices; None where a run has none."""
    size = max(1, CHUNK_VALUES // int(runs["iterations_done"].max()))
    for chunk in bulk.chunks(runs["run_id"].tolist(), size):
        with database.read() as session:
            found = bulk.read_traces(session, chunk, name, at)
        yield from map(found.get, chunk)


def budgets(runs: pd.DataFrame, points: int = POINTS) -> Array:
    """Evaluation counts from the first iteration to the last, evenly spread on a log axis."""
    step = (runs["evaluations_done"] / runs["iterations_done"]).min()
    return np.unique(np.geomspace(1, runs["evaluations_done"].max() / step, points).round()) * step


def sampled(database: Database, runs: pd.DataFrame, name: str, evaluations: Array) -> Array:
    """(runs, evaluations). A run keeps its last value after its end, and is NaN before its first iteration."""
    values = np.full((len(runs), len(evaluations)), np.nan, np.float32)
    steps = (runs["evaluations_done"] / runs["iterations_done"]).to_numpy()
    for step in np.unique(steps):
        rows, done = np.flatnonzero(steps == step), (evaluations / step + 1e-9).astype(int)
        for row, trace in zip(rows, stream(database, runs.iloc[rows], name, done - 1), strict=True):
            if trace is not None:
                values[row] = trace
        values[np.ix_(rows, done == 0)] = np.nan
    return values


def quartiles(values: Array) -> Array:
    """(3, evaluations): the lower quartile, median and upper quartile over runs. Infinity stays infinity."""
    ordered = np.sort(values, axis=0)
    places = np.array([0.25, 0.5, 0.75]) * (len(ordered) - 1)
    return ordered[np.floor(places).astype(int)] / 2 + ordered[np.ceil(places).astype(int)] / 2
