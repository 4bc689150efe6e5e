"""Confusion matrices on held-out rows."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from swarmsweep.analysis import picking
from swarmsweep.analysis.figures.chart import MAX_PANELS
from swarmsweep.analysis.prediction import Predictor
from swarmsweep.analysis.results import StoredResults
from swarmsweep.analysis.table import Table
from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.core.formatting import join_names
from swarmsweep.db.arrays import load_dataset

MAX_CLASSES = 20
MAX_NETWORKS = 60


def matrices(results: StoredResults) -> Iterator[tuple[str, pd.DataFrame]]:
    """For each classification: a row for each true class, and a column for each predicted one."""
    if "error_rate" not in results.measures:
        return
    picks, ids = picking.picks(results), {cell.dataset: cell.dataset_id for cell in results.cells}
    classifications = results.runs.dropna(subset="error_rate")["dataset"].unique()
    for name in classifications[:MAX_PANELS]:
        with results.database.read() as session:
            data = load_dataset(session, ids[name])
        own, counts = picks[picks["dataset"] == name].head(MAX_NETWORKS), np.zeros((len(data.classes),) * 2, int)
        if own.empty or len(data.classes) > MAX_CLASSES:
            continue
        try:
            for run_id, half in zip(own["run_id"], own["half"], strict=True):
                predictor = Predictor(results.database, run_id, data)
                rows = predictor.held_out_rows(None if pd.isna(half) else int(half))
                named = predictor.model.predict(data.inputs[rows])
                np.add.at(counts, (data.targets[rows, 0].astype(int)[named >= 0], named[named >= 0]), 1)
        except SwarmsweepError:  # its activation is not installed here
            continue
        yield name, pd.DataFrame(counts, list(data.classes), list(data.classes))


def table(number: int, name: str, counts: pd.DataFrame, varied: bool) -> Table:
    caption = (
        f"Held-out rows by their true class (rows) and the predicted one (columns), summed over at most {MAX_NETWORKS} "
        "networks." + " Each is the best configuration of its seed, picked on other rows." * varied
    )
    data = counts.rename_axis("true class").reset_index(allow_duplicates=True)
    return Table.of(f"confusion-{number}", f"Confusion matrix: {name}", caption, data)


def sentences(found: dict[str, pd.DataFrame]) -> list[str]:
    never = {name: counts.columns[(counts.sum() == 0) & (counts.sum(axis=1) > 0)] for name, counts in found.items()}
    return [
        f"On {name}, these classes are never predicted: {join_names(classes)}. See balanced_accuracy."
        for name, classes in never.items()
        if len(classes)
    ]
