"""What decides a run's last bits, for each segment of it: a resumed run may have met several machines."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

Arithmetic = dict[str, Any]  # the processor, the route and the versions, by the names that messages use


class Segment(NamedTuple):
    until: int  # its last iteration
    arithmetic: Arithmetic

    def __str__(self) -> str:
        named = ", ".join(f"{name} {value}" for name, value in self.arithmetic.items())
        return f"up to iteration {self.until:,}: {named}"


def extended(history: Sequence[Segment], latest: Segment) -> list[Segment]:
    """Segments in a row with the same arithmetic are one."""
    goes_on = history and history[-1].arithmetic == latest.arithmetic
    return [*(history[:-1] if goes_on else history), latest]


def to_json(history: Sequence[Segment]) -> str:
    return json.dumps([segment._asdict() for segment in history])


def from_json(text: str | None) -> list[Segment]:
    return [Segment(**segment) for segment in json.loads(text or "[]")]
