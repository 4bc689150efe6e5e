"""The trainer as scikit-learn estimators. They train in this process, and store nothing."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from threadpoolctl import threadpool_limits

from swarmsweep.core.arrays import Array
from swarmsweep.core.validation import parameter_table
from swarmsweep.datasets.scales import check_scales
from swarmsweep.study import plugins
from swarmsweep.study.resolve import resolve
from swarmsweep.trainer.limits import check_feasible
from swarmsweep.trainer.model import Model
from swarmsweep.trainer.optimiser import Run
from swarmsweep.trainer.problem import problem_for
from swarmsweep.trainer.problems.network.dataset import Dataset
from swarmsweep.trainer.training import train

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data
except ModuleNotFoundError as error:
    raise ModuleNotFoundError('The estimators need scikit-learn: pip install ".[sklearn]"') from error


class _SwarmEstimator(BaseEstimator):
    def __init__(
        self,
        *,
        algorithm: str = "pso",
        hidden: int | Sequence[int] = 10,
        activation: str = "sigmoid",
        evaluations: int = 50_000,
        swarm_size: int | None = None,
        inertia: float | None = None,
        c1: float | None = None,
        c2: float | None = None,
        v_max: float | None = None,
        ensemble_size: int | None = None,
        weight_decay: float | None = None,
        params: Mapping[str, Any] | None = None,
        random_state: Any = None,
    ) -> None:
        self.algorithm, self.hidden, self.activation, self.evaluations = (algorithm, hidden, activation, evaluations)
        self.swarm_size, self.inertia, self.c1, self.c2, self.v_max = swarm_size, inertia, c1, c2, v_max
        self.ensemble_size, self.weight_decay = ensemble_size, weight_decay
        self.params, self.random_state = params, random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _train(self, inputs: Array, targets: Array, classes: int) -> None:
        plugins.load()
        own = self.get_params()
        more, chance = own.pop("params") or {}, check_random_state(own.pop("random_state"))
        layers = [
            parameter_table({k: np.asarray(v).tolist() for k, v in each.items() if v is not None}, type(self).__name__)
            for each in (own, more)
        ]
        rows = chance.permutation(len(inputs))
        task, labels = "classification" if classes else "regression", [str(code) for code in range(classes)]
        data = Dataset(task, inputs[rows], targets[rows].astype(float), (), (), labels)
        settings = resolve(data, [*layers, {"split": "ordered", "train_fraction": 1.0, "folds": None}])
        check_scales(data)
        check_feasible("the data", problem_for(data, settings))
        with threadpool_limits(1):
            (outcome,) = train(data, [Run(settings, int(chance.randint(2**31)))])
        self.model_ = Model(dict(settings), outcome.model, outcome.weights, classes)
        self.loss_curve_ = outcome.traces["e_t"]

    def _checked(self, inputs: Any) -> Array:
        check_is_fitted(self)
        return np.asarray(validate_data(self, inputs, reset=False, dtype=float, ensure_all_finite="allow-nan"))


class SwarmClassifier(ClassifierMixin, _SwarmEstimator):
    """A network trained by a swarm on all rows. It scales its inputs itself, and accepts NaN among them.

    Args:
        algorithm, hidden, activation, evaluations: As in a study file.
        swarm_size, inertia, c1, c2, v_max, ensemble_size, weight_decay: The same; None is the usual default.
        params: Any other of a study file's parameters.
        random_state: As in scikit-learn.

    After `fit`, `loss_curve_` holds the training error of each iteration.

    >>> model = SwarmClassifier(hidden=2, evaluations=2000, random_state=0)
    >>> model.fit([[0], [1], [8], [9]], ["low", "low", "high", "high"]).predict([[0.5], [8.5]]).tolist()
    ['low', 'high']
    """

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=float, ensure_all_finite="allow-nan")
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("The data hold only one class.")
        self._train(X, codes[:, None], len(self.classes_))
        return self

    def predict(self, X: Any) -> Any:
        X = self._checked(X)
        return self.classes_[self.model_.predict(X)]

    def predict_proba(self, X: Any) -> Any:
        """A column for each of `classes_`. They are best calibrated under params={"loss": "cross_entropy"}."""
        X = self._checked(X)
        return self.model_.probabilities(X)


class SwarmRegressor(RegressorMixin, _SwarmEstimator):
    """As `SwarmClassifier`, for one numeric target or several.

    >>> X, y = [[0], [1], [2], [3], [4]], [0, 10, 20, 30, 40]
    >>> bool(SwarmRegressor(evaluations=2000, random_state=0).fit(X, y).score(X, y) > 0.9)
    True
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=float, ensure_all_finite="allow-nan", multi_output=True, y_numeric=True)
        self._target_shape = y.shape[1:]
        self._train(X, y.reshape(len(y), -1), 0)
        return self

    def predict(self, X: Any) -> Any:
        X = self._checked(X)
        return self.model_.predict(X).reshape(-1, *self._target_shape)
