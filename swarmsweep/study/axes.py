"""The axes of a sweep: `grid`, `sobol` and `variants`. Configurations are their cross product."""

import math
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.core.parameters import Parameter
from swarmsweep.core.registry import registry
from swarmsweep.core.validation import checked, distinct, filled_list, label, parameter_table, shown, table
from swarmsweep.study.resolve import Layer

MAX_RUNS = 10_000_000
SOBOL_DIGITS = 12  # enough to keep ten million points apart, and short to read
SOBOL_CHUNK = 4096

_POINTS = Parameter("points", int, None, least=1, most=2**30 - 1)


@dataclass(frozen=True)
class SweepAxis:
    """Factors that vary together. `levels` makes their values lazily: a refused study costs nothing."""

    section: str
    factors: tuple[str, ...]
    size: int
    levels: Callable[[], Iterator[tuple[Any, ...]]]


@dataclass(frozen=True)
class Variant:
    params: Layer = field(default_factory=dict)
    per_dataset: Mapping[str, Layer] = field(default_factory=dict)

    def parameters(self) -> set[str]:
        return set(self.params).union(*self.per_dataset.values())


def listed_axis(section: str, factor: str, values: list[Any]) -> SweepAxis:
    return SweepAxis(section, (factor,), len(values), lambda: ((value,) for value in values))


def _filled_table(value: Any, section: str, known: Collection[str] | None = None) -> dict[str, Any]:
    if not (found := table(value, section, known, "parameter")):
        raise SwarmsweepError(f"[{section}] is empty: fill it, or remove it.")
    return found


def read_grid(value: Any) -> list[SweepAxis]:
    axes = []
    for name, values in _filled_table(value, "grid", registry.parameters).items():
        where = f"grid.{name}"
        levels = [checked(registry.parameters[name], each, where) for each in filled_list(values, where)]
        axes.append(listed_axis("grid", name, distinct(levels, where)))
    return axes


def read_sobol(value: Any) -> SweepAxis:
    given = _filled_table(value, "sobol", ["points", *registry.parameters])
    if "points" not in given or len(given) < 2:
        raise SwarmsweepError("[sobol] needs points and at least one range, such as inertia = [0.1, 0.9].")
    points = checked(_POINTS, given.pop("points"), "sobol.points")
    ranges = {name: _read_range(registry.parameters[name], ends) for name, ends in given.items()}
    return SweepAxis("sobol", tuple(ranges), points, lambda: _sobol_levels(ranges, points))


def _read_range(parameter: Parameter, ends: Any) -> tuple[float, float]:
    where = f"sobol.{parameter.name}"
    if parameter.kind not in (int, float):
        raise SwarmsweepError(f"{where} is not a number: sweep it under [grid].")
    if isinstance(ends, list) and len(ends) == 2:
        low, high = (checked(parameter, end, where) for end in ends)
        if low is not None and high is not None and low < high:
            return low, high
    raise SwarmsweepError(f"{where} must be a range [low, high] with low below high, not {shown(ends)}.")


def _sobol_levels(ranges: Mapping[str, tuple[float, float]], points: int) -> Iterator[tuple[Any, ...]]:
    """Unscrambled points from the second on, so that more points extend a study."""
    from scipy.stats import qmc

    sequence = qmc.Sobol(len(ranges), scramble=False).fast_forward(1)
    whole = [registry.parameters[name].kind is int for name in ranges]
    seen = set()
    for start in range(0, points, SOBOL_CHUNK):
        with warnings.catch_warnings(action="ignore"):  # SciPy prefers powers of two
            chunk = sequence.random(min(SOBOL_CHUNK, points - start))
        for point in chunk.tolist():
            level = tuple(
                math.floor(low + share * (high - low + 1))
                if is_whole
                else float(f"{low + share * (high - low):.{SOBOL_DIGITS}g}")
                for share, (low, high), is_whole in zip(point, ranges.values(), whole, strict=True)
            )
            if all(whole):  # only whole numbers can land on one level twice
                if level in seen:
                    continue
                seen.add(level)
            yield level


def read_per_dataset(value: Any, where: str, datasets: Collection[str]) -> dict[str, Layer]:
    found = table(value, where, datasets, "data set (it is not in datasets)")
    return {name: parameter_table(values, f"{where}.{name}") for name, values in found.items()}


def read_variants(value: Any, datasets: Collection[str]) -> dict[str, Variant]:
    given = _filled_table(value, "variants")
    names = distinct([label(name, "a variant's name") for name in given], "variants")
    variants = {}
    for name, body in zip(names, given.values(), strict=True):
        where = f"variants.{name}"
        values = table(body, where, ["per_dataset", *registry.parameters], "parameter")
        per_dataset = read_per_dataset(values.pop("per_dataset", {}), f"{where}.per_dataset", datasets)
        variants[name] = Variant(parameter_table(values, where), per_dataset)
    return variants
