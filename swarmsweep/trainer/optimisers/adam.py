"""Adam (Kingma and Ba 2015), on the whole training set, in the form at the end of their section 2."""

import numpy as np

from swarmsweep.core.arrays import Array
from swarmsweep.core.parameters import Parameter
from swarmsweep.trainer.optimiser import Group
from swarmsweep.trainer.optimisers.backprop import RATE
from swarmsweep.trainer.optimisers.keeps_best import KeepsBest

EPSILON = 1e-8


class Adam(KeepsBest):
    state = (*KeepsBest.state, "weights", "step", "mean", "square", "powers")
    parameters = (
        RATE,
        Parameter("beta_1", float, 0.9, "decay of the gradient's mean", least=0, most=1, below_most=True, per_run=True),
        Parameter("beta_2", float, 0.999, "decay of its mean square", least=0, most=1, below_most=True, per_run=True),
    )
    needs_gradients = True
    shared_microseconds = 70

    def __init__(self, group: Group, start: Array) -> None:
        super().__init__(group, start)
        self.weights, self.step, self.mean, self.square = start.copy(), *(np.zeros_like(start) for _ in range(3))
        self._betas = np.array([[run.settings["beta_1"], run.settings["beta_2"]] for run in group.runs])
        self._rate, self.powers = group.each("rate"), np.ones_like(self._betas)
        self._fresh = (1 - self._betas).T[:, :, None, None].astype(start.dtype)

    def ask(self) -> Array:
        self.weights -= self.step
        return self.weights

    def tell(self, errors: Array) -> bool:
        self.remember(self.weights, errors)
        self.mean += self._fresh[0] * (self.gradients - self.mean)
        self.square += self._fresh[1] * (np.square(self.gradients) - self.square)
        self.powers *= self._betas
        rate = (self._rate * np.sqrt(1 - self.powers[:, 1]) / (1 - self.powers[:, 0])).astype(self.step.dtype)
        np.divide(self.mean * rate[:, None, None], np.sqrt(self.square) + EPSILON, self.step)
        return True
