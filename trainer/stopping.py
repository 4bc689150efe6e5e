"""Rules that end a run before its budget. None of them sees the generalisation patterns."""

import numpy as np

from swarmsweep.trainer.arrays import Array
from swarmsweep.trainer.optimiser import Group
from swarmsweep.trainer.parameters import Parameter, choice, when

# fmt: off
STOPPING = (
    choice("stop", "a rule that may end a run early", "none", "generalisation_loss", "stagnation", "target_error"),
    Parameter("stop_loss", float, 5.0, "stop once e_v is this many per cent above its lowest",
              least=0, only_if=when("stop", "generalisation_loss"), per_run=True),
    Parameter("patience", int, lambda settings: 100 if settings["stop"] == "stagnation" else 1,
              "iterations in a row for which the rule must hold", least=1, most=1e7,
              only_if=when("stop", "generalisation_loss", "stagnation"), per_run=True),
    Parameter("target_error", float, 0.01, "stop once e_t is this low", least=0, most=1e30,
              only_if=when("stop", "target_error"), per_run=True),
)
# fmt: on


class StopRule:
    state = ("lowest", "streak")

    def __init__(self, group: Group) -> None:
        self._rule = group.shared("stop")
        self._patience = group.each("patience", 1)
        self._tolerated = 1 + group.each("stop_loss").astype(np.float64) / 100
        self._target = np.array([run.settings.get("target_error", 0) for run in group.runs])
        self.lowest = np.full(len(group.runs), np.inf)
        self.streak = np.zeros(len(group.runs), np.int64)

    def first_stops(self, objective: Array, e_t: Array, e_v: Array | None) -> Array:
        """Take the next iterations, (R, n) each. Return the first at which each run stops, or -1."""
        watched = objective if e_v is None or self._rule == "stagnation" else e_v
        lowest = np.fmin.accumulate(np.column_stack([self.lowest, watched]), axis=1)
        if self._rule == "generalisation_loss":  # eq. 2.7
            holds = watched > self._tolerated[:, None] * lowest[:, :-1]
        elif self._rule == "stagnation":
            holds = ~(watched < lowest[:, :-1])
        else:
            holds = e_t <= self._target[:, None]
        steps = np.arange(1, holds.shape[1] + 1)
        streaks = steps - np.maximum.accumulate(np.where(holds, -self.streak[:, None], steps), axis=1)
        self.lowest[:], self.streak[:] = lowest[:, -1], streaks[:, -1]
        stops = streaks >= self._patience[:, None]
        return np.where(stops.any(axis=1), stops.argmax(axis=1), -1)
