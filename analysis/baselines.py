"""What a model that ignores its inputs would score, to give a study's errors a scale."""

import numpy as np
import pandas as pd

from swarmsweep.analysis.results import StoredResults
from swarmsweep.db.arrays import load_dataset
from swarmsweep.trainer.problems.network.coding import codebook


def trivial_errors(results: StoredResults) -> pd.DataFrame:
    """For each cell, over all patterns: the mean predictor's squared error and the majority class's error rate."""
    with results.database.read() as session:
        data = {key: load_dataset(session, key) for key in {cell.dataset_id for cell in results.cells}}
    known: dict[tuple[str, str | None], tuple[float, float]] = {}
    rows = []
    for cell in results.cells:
        if (key := (cell.dataset_id, cell.settings.get("encoding"))) not in known:
            targets, classes = data[cell.dataset_id].targets, data[cell.dataset_id].classes
            majority = np.nan
            if classes:
                codes = targets[:, 0].astype(int)
                majority = 1 - np.bincount(codes).max() / len(codes)
                targets = codebook(len(classes), cell.settings["encoding"])[codes]
            known[key] = float(targets.var(axis=0).mean()), float(majority)
        rows.append((cell.dataset, cell.config_id, *known[key]))
    return pd.DataFrame(rows, columns=["dataset", "config_id", "mean_predictor", "majority_class"])
