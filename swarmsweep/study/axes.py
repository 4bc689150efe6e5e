"""The axes of a sweep: `grid`, `sobol` and `variants`. Configurations are their cross product."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.core.parameters import Parameter
from swarmsweep.core.registry import registry
from swarmsweep.core.validation import checked, distinct, filled_list, label, parameter_table, table
from swarmsweep.study.resolve import Layer
from swarmsweep.tuning.space import Space, read_space, size_of, sobol_shares

MAX_RUNS = 10_000_000
SOBOL_DIGITS = 12  # enough to keep ten million points apart, and short to read
UNSET = object()  # the level of a factor that a variant does not have

_POINTS = Parameter("points", int, None, least=1, most=2**30 - 1)


@dataclass(frozen=True)
class SweepAxis:
    """Factors that vary together. `levels` makes their values lazily: a refused study costs nothing."""

    section: str
    factors: tuple[str, ...]
    size: int
    levels: Callable[[], Iterator[tuple[Any, ...]]]
    ranges: Space = field(default_factory=dict)  # of Sobol points


@dataclass(frozen=True)
class Variant:
    params: Layer = field(default_factory=dict)
    per_dataset: Mapping[str, Layer] = field(default_factory=dict)
    sobol: Mapping[str, Any] = field(default_factory=dict)
    tune: Any = None  # as it was written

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


def _sobol_table(value: Any, where: str) -> dict[str, Any]:
    """`points`, if it is given, and the ranges."""
    given = _filled_table(value, where, ["points", *registry.parameters])
    points = {"points": checked(_POINTS, given.pop("points"), f"{where}.points")} if "points" in given else {}
    return points | read_space(given, where)


def sobol_axis(given: Mapping[str, Any], where: str = "sobol") -> SweepAxis:
    space = {name: each for name, each in given.items() if name != "points"}
    if "points" not in given or not space:
        raise SwarmsweepError(f"[{where}] needs points and at least one range, such as inertia = [0.1, 0.9].")
    size = int(min(given["points"], size_of(space)))
    return SweepAxis(where, tuple(space), size, lambda: _sobol_levels(space, given["points"]), space)


def read_sobol(value: Any) -> dict[str, Any]:
    return _sobol_table(value, "sobol")


def _sobol_levels(space: Space, points: int) -> Iterator[tuple[Any, ...]]:
    seen, finite = set(), size_of(space) < math.inf  # only whole numbers and choices can land on one level twice
    for shares in sobol_shares(len(space), points):
        level = tuple(each.value(share, SOBOL_DIGITS) for share, each in zip(shares, space.values(), strict=True))
        if level not in seen:
            yield level
        if finite:
            seen.add(level)


def variants_axis(variants: Mapping[str, Variant], sobol: Mapping[str, Any]) -> SweepAxis:
    """Each variant with its own Sobol points, if it has any. `sobol` holds what all of them share."""
    own = {
        name: sobol_axis({**sobol, **variant.sobol}, f"variants.{name}.sobol")
        for name, variant in variants.items()
        if variant.sobol or sobol.keys() - {"points"}
    }
    factors = list(dict.fromkeys(factor for axis in own.values() for factor in axis.factors))

    def levels() -> Iterator[tuple[Any, ...]]:
        for name in variants:
            points = (zip(own[name].factors, each, strict=True) for each in own[name].levels()) if name in own else [()]
            yield from ((*(point.get(factor, UNSET) for factor in factors), name) for point in map(dict, points))

    size = sum(own[name].size if name in own else 1 for name in variants)
    return SweepAxis("variants", (*factors, "variant"), size, levels)


def read_per_dataset(value: Any, where: str, datasets: Collection[str]) -> dict[str, Layer]:
    found = table(value, where, datasets, "data set (it is not in datasets)")
    return {name: parameter_table(values, f"{where}.{name}") for name, values in found.items()}


def read_variants(value: Any, datasets: Collection[str]) -> dict[str, Variant]:
    given = _filled_table(value, "variants")
    names = distinct([label(name, "a variant's name") for name in given], "variants")
    variants = {}
    for name, body in zip(names, given.values(), strict=True):
        where = f"variants.{name}"
        values = table(body, where, ["per_dataset", "sobol", "tune", *registry.parameters], "parameter")
        per_dataset = read_per_dataset(values.pop("per_dataset", {}), f"{where}.per_dataset", datasets)
        sobol = _sobol_table(values.pop("sobol"), f"{where}.sobol") if "sobol" in values else {}
        tune = values.pop("tune", None)
        variants[name] = Variant(parameter_table(values, where), per_dataset, sobol, tune)
    return variants
