"""A finished run's network, from Python. The examples go on from that of `run`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from swarmsweep.api.location import Location, opened
from swarmsweep.study import own_code

if TYPE_CHECKING:
    from swarmsweep.analysis.prediction import Predictor

__all__ = ["predict", "predictions", "weights"]


def predict(
    run_id: str, rows: pd.DataFrame | str | Path, db: Location = None, probabilities: bool = False
) -> pd.DataFrame:
    """A run's answers, in the original labels and units: a column per target.

    Args:
        run_id: From `results`.
        rows: Raw rows with the training data's input columns, as a DataFrame or a file.
        db: As in `run`.
        probabilities: Add a column p_CLASS for each class.

    >>> flower = pd.DataFrame({"sepal_length": [5], "sepal_width": [3.5], "petal_length": [1.4], "petal_width": [0.2]})
    >>> predict(results("clamps").nsmallest(1, "e_t")["run_id"].item(), flower).to_numpy().item()
    'setosa'
    """
    predictor = _predictor(run_id, db)
    if not isinstance(rows, pd.DataFrame):
        return _with_typed_classes(predictor, predictor.on_rows(probabilities, path=rows), 1)
    answers = _with_typed_classes(predictor, predictor.on_rows(probabilities, data=rows), 1)
    return answers.set_axis(rows.index) if len(answers) == len(rows) else answers


def _predictor(run_id: str, db: Location) -> "Predictor":
    from swarmsweep.analysis.prediction import Predictor

    own_code.look_in()
    with opened(db) as database:
        return Predictor(database, run_id)


def _with_typed_classes(predictor: "Predictor", answers: dict[str, list[Any]], columns: int) -> pd.DataFrame:
    """The first `columns` hold labels."""
    if typed := predictor.typed_classes():
        answers |= {name: list(map(typed.get, answers[name])) for name in list(answers)[:columns]}
    return pd.DataFrame(answers)


def predictions(run_id: str, db: Location = None) -> pd.DataFrame:
    """A run's answers on its held-out rows: `actual`, `predicted`, and `p_CLASS` for each class.

    The index is a row's position in the data, from 0. Several targets give `actual_NAME` and `predicted_NAME`.

    >>> list(predictions(results("clamps")["run_id"][0]))
    ['actual', 'predicted', 'p_setosa', 'p_versicolor', 'p_virginica']
    """
    answers = (predictor := _predictor(run_id, db)).on_held_out_rows()
    index = pd.Index(answers.pop("row"), name="row")
    return _with_typed_classes(predictor, answers, 2).set_axis(index)


def weights(run_id: str, db: Location = None) -> pd.DataFrame:
    """A row for each weight of a run's networks: `member`, `layer`, `unit`, `input` and `weight`.

    They work on scaled values. `attrs` has `input_scale` and `target_scale`, each as factors and offsets.
    A run on a function gives its best point, by `dimension`.

    >>> weights(results("clamps")["run_id"][0]).groupby("layer").size().tolist()
    [40, 27]
    """
    from swarmsweep.analysis.prediction import weights_of

    own_code.look_in()
    with opened(db) as database:
        columns, scaling = weights_of(database, run_id)
    (frame := pd.DataFrame(columns)).attrs = scaling
    return frame
