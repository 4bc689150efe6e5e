"""What training minimises. Arrays are (runs, networks, outputs, samples), and only the first `used` samples count."""

from abc import ABC, abstractmethod

import numpy as np

from swarmsweep.core.arrays import Array
from swarmsweep.trainer.problems.network.activations import Activation


class Loss(ABC):
    """The objective is its mean over samples and outputs. Both methods may overwrite `outputs`."""

    output: Activation | None = None  # the output units that it needs, in place of `output_activation`
    # If it is |output - target| to this power, the kernel saves a pass by leaving both in the output core's units.
    power: int | None = None

    @abstractmethod
    def total(self, outputs: Array, targets: Array, used: int) -> Array:
        """The sum over samples."""

    @abstractmethod
    def total_and_slopes(self, outputs: Array, targets: Array, used: int) -> Array:
        """As `total`, and replace `outputs` by the loss's derivatives, divided by any `power`."""


class SquaredError(Loss):
    power = 2

    def total(self, outputs: Array, targets: Array, used: int) -> Array:
        outputs -= targets
        residuals = outputs[..., :used]
        return np.vecdot(residuals, residuals)

    def total_and_slopes(self, outputs: Array, targets: Array, used: int) -> Array:
        outputs -= targets
        outputs[..., used:] = 0
        return np.vecdot(outputs, outputs)


SQUARED_ERROR = SquaredError()
LOSSES: dict[str, Loss] = {"squared_error": SQUARED_ERROR}
