"""The coefficients of the velocity update, and how they change over a run. Equations are van Wyk's (2014)."""

import numpy as np

from swarmsweep.core.arrays import collapsed
from swarmsweep.core.parameters import Parameter, when
from swarmsweep.core.settings import Settings
from swarmsweep.trainer.optimiser import Group

_PLAIN = when("constriction", None)


def _control(name: str, default: float | None, about: str, **limits: object) -> Parameter:
    return Parameter(name, float, default, about, optional=default is None, per_run=True, **limits)  # type: ignore[arg-type]


# fmt: off
CONSTRICTION = Parameter("constriction", float, None, "Clerc's κ, in place of inertia; needs c1 + c2 of 4 or more",
                         least=0, above_least=True, most=1, optional=True)
INERTIA = _control("inertia", 0.729844, "weight of the previous velocity", only_if=_PLAIN)
INERTIA_END = _control("inertia_end", None, "inertia moves in a line towards this", only_if=_PLAIN)
C1 = _control("c1", 1.49618, "pull towards the personal best", least=0)
C2 = _control("c2", 1.49618, "pull towards the neighbourhood's best", least=0)
C1_END = _control("c1_end", None, "c1 moves in a line towards this", least=0, only_if=_PLAIN)
C2_END = _control("c2_end", None, "c2 moves in a line towards this", least=0, only_if=_PLAIN)
V_MAX = _control("v_max", None, "the velocity clamp: the largest step in any one dimension", least=0,
                 above_least=True, most=1e30, none_is_infinite=True)
V_MAX_DECAY = _control("v_max_decay", None, "h: each move shrinks v_max by the factor 1 - (t/T)^h", least=0,
                       above_least=True, only_if=lambda settings: settings["v_max"] is not None, none_is_infinite=True)
# fmt: on


def objection(settings: Settings) -> str | None:
    if settings.get("constriction") and settings["c1"] + settings["c2"] < 4:
        return "constriction needs c1 + c2 of 4 or more; c1 = c2 = 2.05 is usual"
    return None


class Controls:
    """`v_max` is (R, 1, 1). So are `inertia`, `c1`, `c2` and `clamp`, unless one number serves all runs throughout."""

    def __init__(self, group: Group) -> None:
        names = ("inertia", "c1", "c2")
        self._first = np.stack([group.each(name) for name in names], axis=1)
        if kappa := group.shared("constriction"):  # v = χ (v + pulls) is the plain update with all three times χ
            phi = np.array([[run.settings["c1"] + run.settings["c2"]] for run in group.runs])
            self._first[:, 0] = 1
            self._first *= 2 * kappa / abs(2 - phi - np.sqrt(phi * (phi - 4)))
        self._last = np.stack([group.each(f"{name}_end", self._first[:, i]) for i, name in enumerate(names)], axis=1)
        self._now = self._first.copy()
        self._iterations = group.settings.iterations
        self._decay = group.each("v_max_decay").astype(np.float64)
        self._linear, self._decays = (bool((self._first != self._last).any()), bool(np.isfinite(self._decay).any()))

        self.inertia, self.c1, self.c2 = (
            values if self._linear else collapsed(values) for values in self._now.T[:, :, None, None]
        )
        self.v_max = group.each("v_max")[:, None, None]
        self.clamp = self.v_max if self._decays else collapsed(self.v_max)
        self.clamps = bool(np.isfinite(self.v_max).any())

    def advance(self, move: int) -> None:
        """Set them for this move, counted from 0. Of all this, only `v_max` carries over."""
        if self._linear:  # eq. 2.15
            self._now[:] = (self._first - self._last) * (1 - move / self._iterations) + self._last
        if self._decays and move:  # eq. 2.12; pow from the C library, since numpy's depends on the array's length
            self.v_max[:, 0, 0] *= [1 - ((move - 1) / self._iterations) ** h for h in self._decay.tolist()]
