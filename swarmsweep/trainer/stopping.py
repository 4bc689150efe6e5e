"""Rules that end a run before its budget. None of them sees the generalisation samples."""

from collections.abc import Mapping

import numpy as np

from swarmsweep.core.arrays import Array
from swarmsweep.trainer.optimiser import Group


class StopRule:
    state = ("lowest", "streak")

    def __init__(self, group: Group) -> None:
        self._rule = group.settings.stop
        self._patience = group.each("patience", 1)
        self._tolerated = 1 + group.each("stop_loss").astype(np.float64) / 100
        self._target = np.array([run.settings.target_error for run in group.runs])
        self.lowest = np.full(len(group.runs), np.inf)
        self.streak = np.zeros(len(group.runs), np.int64)

    def first_stops(self, objective: Array, traces: Mapping[str, Array]) -> Array:
        """Take the next iterations, (R, n) each. Return the first at which each run stops, or -1."""
        watched = objective if self._rule == "stagnation" else traces.get("e_v", objective)
        lowest = np.fmin.accumulate(np.column_stack([self.lowest, watched]), axis=1)
        if self._rule == "generalisation_loss":  # eq. 2.7
            holds = watched > self._tolerated[:, None] * lowest[:, :-1]
        elif self._rule == "stagnation":
            holds = ~(watched < lowest[:, :-1])
        else:
            holds = traces["e_t"] <= self._target[:, None]
        steps = np.arange(1, holds.shape[1] + 1)
        resets: Array = np.where(holds, -self.streak[:, None], steps)
        last_reset: Array = np.maximum.accumulate(resets, axis=1)
        streaks = steps - last_reset
        self.lowest[:], self.streak[:] = lowest[:, -1], streaks[:, -1]
        stops = streaks >= self._patience[:, None]
        return np.where(stops.any(axis=1), stops.argmax(axis=1), -1)
