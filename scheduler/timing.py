"""The clocks of the queue protocol."""

import os
from dataclasses import dataclass

from swarmsweep.core.errors import SwarmsweepError

MAX_SECONDS = 86_400


def _seconds(variable: str, default: float, least: float) -> float:
    text = os.environ.get(variable) or str(default)
    try:
        if least <= (seconds := float(text)) <= MAX_SECONDS:
            return seconds
    except ValueError:
        pass
    raise SwarmsweepError(f"{variable} must be a number of seconds from {least} to {MAX_SECONDS}, not {text!r}.")


@dataclass(frozen=True)
class Timing:
    lease: float
    checkpoint: float

    @classmethod
    def from_environment(cls) -> Timing:
        return cls(_seconds("SWARMSWEEP_LEASE_SECONDS", 15, 1), _seconds("SWARMSWEEP_CHECKPOINT_SECONDS", 60, 0.1))

    @property
    def renew(self) -> float:
        return self.lease / 5

    @property
    def reconcile(self) -> float:
        return min(1.0, self.lease / 10)

    @property
    def grace(self) -> float:
        return self.lease / 2
