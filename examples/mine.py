"""A variant of PSO in a plain file: a particle that fails to improve is slowed down."""

import numpy as np

from swarmsweep import Group, Parameter, Pso


class DampedPso(Pso):
    parameters = (*Pso.parameters, Parameter("damping", float, 0.8, "speed kept after a miss", least=0, per_run=True))

    def __init__(self, group: Group, start: np.ndarray) -> None:
        super().__init__(group, start)
        self.damping = group.each("damping")[:, None, None]

    def tell(self, errors: np.ndarray) -> bool:
        self.velocities *= np.where((errors < self.best_errors)[:, :, None], 1, self.damping)
        return super().tell(errors)
