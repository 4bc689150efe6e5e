"""Back-propagation with momentum (Rumelhart, Hinton and Williams 1986): full batch, summed gradient."""

import numpy as np

from swarmsweep.core.arrays import Array
from swarmsweep.core.parameters import Parameter
from swarmsweep.trainer.optimiser import Group, Optimiser


class Backprop(Optimiser):
    state = ("weights", "step", "bests", "best_errors")
    parameters = (
        Parameter("rate", float, 0.001, "the learning rate", least=0, above_least=True, per_run=True),
        Parameter("momentum", float, 0.01, "weight of the last step", least=0, most=1, below_most=True, per_run=True),
    )
    needs_gradients = True
    shared_microseconds = 60

    def __init__(self, group: Group, start: Array) -> None:
        self.weights, self.bests, self.step = start.copy(), start[:, 0].copy(), np.zeros_like(start)
        self.best_errors = np.full(len(start), np.inf, start.dtype)
        # The loop gives the gradient of the mean squared error; the rule is for half the summed one.
        self._rate = group.each("rate")[:, None, None] * (group.terms / 2)
        self._momentum = group.each("momentum")[:, None, None]

    def ask(self) -> Array:
        self.weights += self.step
        return self.weights

    def tell(self, errors: Array) -> bool:
        np.copyto(self.bests, self.weights[:, 0], where=errors < self.best_errors[:, None])
        np.fmin(self.best_errors, errors[:, 0], out=self.best_errors)
        self.step *= self._momentum
        self.step -= self._rate * self.gradients
        return True

    def best(self) -> tuple[Array, Array]:
        return self.bests, self.best_errors
