"""What a model that ignores its inputs would score, to give a study's errors a scale."""

from functools import cache

import numpy as np
import pandas as pd

from swarmsweep.analysis.conditions import SPLITTING
from swarmsweep.analysis.results import CELL, REPLICATE, StoredResults
from swarmsweep.core.arrays import Array
from swarmsweep.db.arrays import load_dataset
from swarmsweep.db.columns import SCORES
from swarmsweep.trainer.problems.network.coding import codebook
from swarmsweep.trainer.problems.network.dataset import Dataset
from swarmsweep.trainer.problems.network.scores import Answers, score
from swarmsweep.trainer.problems.network.settings import NetworkSettings
from swarmsweep.trainer.problems.network.splits import split_rows

MAX_REPLICATES = 100
COLUMN_OF = {"e_t": "mean_predictor_train", "e_g": "mean_predictor", "error_rate": "majority_class"}
RULE = (
    "The trivial predictor always answers the mean, or the commonest class with the classes' shares as its "
    f"probabilities. It learns and is scored on the runs' own splits, the first {MAX_REPLICATES} of them."
)
_COLUMNS = [*COLUMN_OF.values(), *SCORES]
_DECIDING = ("encoding", "validation_fraction", "copies", *SPLITTING)


def _trivial(data: Dataset, encoding: str, known: Array, asked: Array) -> dict[str, float | None]:
    targets, actual = data.targets, data.targets[asked]
    answers = Answers(actual, np.broadcast_to(targets[known].mean(axis=0), actual.shape))
    if data.classes:
        shares = np.bincount(codes := targets[known, 0].astype(int), minlength=len(data.classes)) / len(codes)
        chances = np.broadcast_to(shares, (len(actual), len(shares)))
        answers = Answers(actual[:, 0], np.full(len(actual), shares.argmax()), chances)
        targets = codebook(len(data.classes), encoding)[targets[:, 0].astype(int)]
    found: dict[str, float | None] = {"mean_predictor_train": float(targets[known].var(axis=0).mean())}
    if not len(asked):
        return found
    misses = targets[asked] - targets[known].mean(axis=0)
    return found | {
        "mean_predictor": float(np.square(misses).mean()),
        "majority_class": float(np.mean(answers.actual != answers.predicted)) if data.classes else None,
        **{name: score(name, answers) for name in SCORES},
    }


def trivial_errors(results: StoredResults) -> pd.DataFrame:
    """For each cell on a data set: the mean predictor's squared errors, the majority's error rate, and the scores."""

    @cache
    def data_of(dataset_id: str) -> Dataset:
        with results.database.read() as session:
            return load_dataset(session, dataset_id)

    replicates, places = results.runs[REPLICATE].to_numpy(), results.runs.groupby(CELL, observed=True).indices
    known, rows = {}, []
    for cell in results.cells:
        if isinstance(settings := cell.settings, NetworkSettings) and (cell.dataset, cell.config_id) in places:
            if (key := (cell.dataset_id, *map(settings.get, _DECIDING))) not in known:
                data, own = data_of(cell.dataset_id), replicates[places[cell.dataset, cell.config_id]]
                splits = (split_rows(data, settings, seed, fold) for seed, fold in own[:MAX_REPLICATES].tolist())
                each = [_trivial(data, settings.get("encoding", ""), train, asked) for train, _, asked in splits]
                known[key] = pd.DataFrame(each, columns=_COLUMNS, dtype=float).mean().tolist()
            rows.append((cell.dataset, cell.config_id, *known[key]))
    return pd.DataFrame(rows, columns=[*CELL, *_COLUMNS]).drop_duplicates(CELL)  # each fold's winner is a cell
