"""Back-propagation with momentum (Rumelhart, Hinton and Williams 1986): full batch, summed gradient."""

import numpy as np

from swarmsweep.core.arrays import Array
from swarmsweep.core.parameters import Parameter
from swarmsweep.trainer.optimiser import Group
from swarmsweep.trainer.optimisers.keeps_best import KeepsBest

RATE = Parameter(
    "rate",
    float,
    0.001,
    "the learning rate",
    least=0,
    above_least=True,
    per_run=True,
    usually="0.001; for backprop less where that could diverge; for adam on a function, 1% of its range",
)


class Backprop(KeepsBest):
    state = ("weights", "step", *KeepsBest.state)
    parameters = (
        RATE,
        Parameter("momentum", float, 0.01, "weight of the last step", least=0, most=1, below_most=True, per_run=True),
    )
    needs_gradients = True
    shared_microseconds = 60

    def __init__(self, group: Group, start: Array) -> None:
        super().__init__(group, start)
        self.weights, self.step = start.copy(), np.zeros_like(start)
        # The loop gives the gradient of the mean squared error; the rule is for half the summed one.
        self._rate = group.each("rate")[:, None, None] * (group.terms / 2)
        self._momentum = group.each("momentum")[:, None, None]

    def ask(self) -> Array:
        self.weights += self.step
        return self.weights

    def tell(self, errors: Array) -> bool:
        self.remember(self.weights, errors)
        self.step *= self._momentum
        self.step -= self._rate * self.gradients
        return True
