"""The ranges of `[sobol]` and `[tune]`. Each maps the unit interval onto a parameter's values."""

import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.core.parameters import Parameter
from swarmsweep.core.registry import registry
from swarmsweep.core.validation import checked, distinct, shown, table

SOBOL_CHUNK = 4096

Point = tuple[Any, ...]  # a value for each range


@dataclass(frozen=True)
class Range:
    low: int | float = 0
    high: int | float = 1
    log: bool = False
    whole: bool = False
    choices: Sequence[Any] = ()

    @property
    def size(self) -> float:
        """How many values it has."""
        return len(self.choices) or (self.high - self.low + 1 if self.whole else math.inf)

    def value(self, share: float, digits: int) -> Any:
        if self.choices:
            return self.choices[min(len(self.choices) - 1, int(share * len(self.choices)))]
        low, high = self.low, self.high + self.whole
        exact = low * (high / low) ** share if self.log else low + share * (high - low)
        rounded = math.floor(exact) if self.whole else float(f"{exact:.{digits}g}")
        return min(max(rounded, self.low), self.high)

    def share(self, value: Any) -> float:
        """Where a value lies. For whole numbers and choices, that is the middle of its part of the interval."""
        if self.choices:
            return (self.choices.index(value) + 0.5) / len(self.choices)
        low, high, value = self.low, self.high + self.whole, value + self.whole / 2
        return math.log(value / low) / math.log(high / low) if self.log else (value - low) / (high - low)

    def holds(self, value: Any) -> bool:
        return (
            value in self.choices if self.choices else isinstance(value, int | float) and self.low <= value <= self.high
        )

    def digits(self, least: int) -> int:
        """Significant digits that keep about 10 ** least values apart."""
        return least + max(0, math.floor(math.log10(max(abs(self.low), abs(self.high)) / (self.high - self.low))))

    def __str__(self) -> str:
        if self.choices:
            return "{" + ", ".join("none" if each is None else str(each) for each in self.choices) + "}"
        return f"[{self.low:g}, {self.high:g}]" + " on a log scale" * self.log


Space = Mapping[str, Range]


def read_space(given: Mapping[str, Any], section: str) -> dict[str, Range]:
    return {name: _read_range(registry.parameters[name], value, f"{section}.{name}") for name, value in given.items()}


def _read_range(parameter: Parameter, value: Any, where: str) -> Range:
    if isinstance(value, dict) and not {str(key).lower() for key in value} <= {"log", "choices"}:
        raise SwarmsweepError(f"{where} must be [low, high], {{ log = [low, high] }} or {{ choices = [...] }}.")
    form = table(value, where, ("log", "choices")) if isinstance(value, dict) else {"linear": value}
    if len(form) != 1:
        raise SwarmsweepError(f"{where} takes either log = [low, high] or choices = [...].")
    [(kind, values)] = form.items()
    if kind == "choices":
        if not isinstance(values, list) or len(values) < 2:
            raise SwarmsweepError(f"{where} needs a list of two choices or more, not {shown(values)}.")
        return Range(choices=distinct([checked(parameter, each, where) for each in values], where))
    if parameter.kind not in (int, float) or (isinstance(values, list) and len(values) > 2):
        raise SwarmsweepError(f"{where} is not a range of numbers. For a list, write {{ choices = {shown(values)} }}.")
    if not isinstance(values, list) or len(values) != 2:
        raise SwarmsweepError(f"{where} must be a range [low, high] with low below high, not {shown(values)}.")
    if kind == "log" and any(isinstance(end, int | float) and end <= 0 for end in values):
        raise SwarmsweepError(f"{where}: a log range must lie above zero, and {shown(values)} does not.")
    low, high = (checked(replace(parameter, sequence=False), end, where) for end in values)
    if low is None or high is None:
        raise SwarmsweepError(f'{where}: a range cannot end at "none". List the values as {{ choices = [...] }}.')
    if low >= high:
        raise SwarmsweepError(f"{where} is empty: it must be [low, high] with low below high, not {shown(values)}.")
    return Range(low, high, kind == "log", parameter.kind is int)


def size_of(space: Space) -> float:
    return math.prod(each.size for each in space.values())


def sobol_shares(dimensions: int, points: int) -> Iterator[list[float]]:
    """Unscrambled points from the second on, so that more points extend the same sequence."""
    from scipy.stats import qmc

    sequence = qmc.Sobol(dimensions, scramble=False).fast_forward(1)
    for start in range(0, points, SOBOL_CHUNK):
        with warnings.catch_warnings(action="ignore"):  # SciPy prefers powers of two
            chunk = sequence.random(min(SOBOL_CHUNK, points - start))
        yield from chunk.tolist()
