"""What a model that ignores its inputs would score, to give a study's errors a scale."""

import numpy as np
import pandas as pd

from swarmsweep.analysis.results import StoredResults
from swarmsweep.db.arrays import load_dataset
from swarmsweep.db.columns import SCORES
from swarmsweep.trainer.problems.network.coding import codebook
from swarmsweep.trainer.problems.network.dataset import Dataset
from swarmsweep.trainer.problems.network.scores import Answers, score

COLUMN_OF = dict.fromkeys(("e_t", "e_g", "e_v"), "mean_predictor") | {"error_rate": "majority_class"}
RULE = (
    "The trivial predictor always answers the mean, or the commonest class with the classes' shares as its "
    "probabilities. It learns from all rows and is scored on them, or else on the test file."
)


def _trivial(data: Dataset, encoding: str) -> dict[str, float | None]:
    known, asked = slice(len(data.inputs) - data.test_rows), slice(-data.test_rows, None)
    targets, actual = data.targets, data.targets[asked]
    answers = Answers(actual, np.broadcast_to(targets[known].mean(axis=0), actual.shape))
    if data.classes:
        shares = np.bincount(codes := targets[known, 0].astype(int), minlength=len(data.classes)) / len(codes)
        chances = np.broadcast_to(shares, (len(actual), len(shares)))
        answers = Answers(actual[:, 0], np.full(len(actual), shares.argmax()), chances)
        targets = codebook(len(data.classes), encoding)[targets[:, 0].astype(int)]
    return {
        "mean_predictor": float(np.square(targets[asked] - targets[known].mean(axis=0)).mean()),
        "majority_class": float(np.mean(answers.actual != answers.predicted)) if data.classes else None,
        **{name: score(name, answers) for name in SCORES},
    }


def trivial_errors(results: StoredResults) -> pd.DataFrame:
    """For each cell: the mean predictor's squared error, the majority class's error rate, and the other scores."""
    with results.database.read() as session:
        data = {key: load_dataset(session, key) for key in {cell.dataset_id for cell in results.cells}}
    keys = [(cell.dataset_id, cell.settings.get("encoding", "")) for cell in results.cells]
    known = {key: _trivial(data[key[0]], key[1]) for key in set(keys)}
    cells = pd.DataFrame([(cell.dataset, cell.config_id) for cell in results.cells], columns=["dataset", "config_id"])
    return cells.join(pd.DataFrame([known[key] for key in keys], dtype=float))
