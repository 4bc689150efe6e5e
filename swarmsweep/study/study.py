"""A study, and its expansion into cells: one for each data set and configuration."""

import itertools
import math
import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.core.settings import Settings
from swarmsweep.study import own_code
from swarmsweep.study.axes import MAX_RUNS, SweepAxis, Variant
from swarmsweep.study.comparisons import ComparisonSpec
from swarmsweep.study.resolve import BUDGETS, Layer, StudyData, resolve
from swarmsweep.trainer.limits import check_feasible
from swarmsweep.trainer.problem import problem_for

CHECKED_AT_ONCE = 5000  # cells; the rest are checked as they are stored, and a fault rolls that back


def format_config_id(levels: Mapping[str, Any]) -> str:
    return " ".join(f"{name}={'none' if level is None else level}" for name, level in levels.items()) or "default"


def parse_config_id(config_id: str) -> dict[str, str]:
    """For rows that come without their study. The variant stands last, and its name may hold anything."""
    return dict(re.findall(r"(\w+)=((?<=variant=).*|\S+)", config_id))


class Cell(NamedTuple):
    dataset: str
    position: int  # of the configuration, in the study file's order
    config_id: str
    levels: dict[str, Any]  # the configuration's value of each factor
    settings: Settings
    shape: Hashable
    replicate_set: int = 0  # which of the study's sets of replicates it runs with
    round: int = 0  # a later round may give the same data set and configuration more replicates


@dataclass(frozen=True)
class Study:
    name: str
    description: str
    source: str  # the study file's text
    datasets: Mapping[str, StudyData]
    seeds: Sequence[int]
    params: Layer
    per_dataset: Mapping[str, Layer]
    axes: Sequence[SweepAxis]
    variants: Mapping[str, Variant]
    comparisons: Sequence[ComparisonSpec] = ()
    file: Path | None = None
    code: Sequence[own_code.Code] = ()

    @property
    def input_files(self) -> list[Path]:
        return [
            file for file in (self.file, *(file for source in self.datasets.values() for file in source.files)) if file
        ]

    @property
    def factors(self) -> list[str]:
        return [factor for axis in self.axes for factor in axis.factors]

    @property
    def size(self) -> int:
        """The number of runs, or more if Sobol points on whole numbers coincide, or only some runs have folds."""
        replicates = len(self.seeds) * max(self.fold_counts, default=1)
        return len(self.datasets) * replicates * math.prod(axis.size for axis in self.axes)

    @cached_property
    def fold_counts(self) -> set[int]:
        """Every value that `folds` is given."""
        layers = [self.params, *self.per_dataset.values()]
        layers += [
            each for variant in self.variants.values() for each in (variant.params, *variant.per_dataset.values())
        ]
        for axis in (axis for axis in self.axes if "folds" in axis.factors and axis.size <= MAX_RUNS):
            layers += ({"folds": each} for each in {level[axis.factors.index("folds")] for level in axis.levels()})
        return {layer["folds"] for layer in layers if layer.get("folds")}

    def replicates(self) -> Iterator[tuple[int, int, int]]:
        """Rows of (replicate set, seed, fold). A set is named by its number of folds."""
        for folds in (0, *self.fold_counts):
            yield from ((folds, seed, fold) for seed in self.seeds for fold in range(folds or 1))

    def cells(self) -> Iterator[Cell]:
        """Raises at the first one whose runs could not be carried out, or at the end if a setting had no effect."""
        own_code.activate(self.code)
        factors, feasible, unused = self.factors, set(), self._settings_that_must_apply()
        for position, values in enumerate(_cross(self.axes)):
            levels = dict(zip(factors, values, strict=True))
            config_id = format_config_id(levels)
            variant = self.variants[levels["variant"]] if self.variants else Variant()
            for name, source in self.datasets.items():
                own, variants_own = self.per_dataset.get(name, {}), variant.per_dataset.get(name, {})
                settings = resolve(
                    source.data, (source.defaults, self.params, own, levels, variant.params, variants_own)
                )
                if (name, shape := settings.shape) not in feasible:
                    check_feasible(name, problem_for(source.data, settings))
                    feasible.add((name, shape))
                if unused:
                    unused = {
                        (v, key) for v, key in unused if key not in settings or v not in (None, levels.get("variant"))
                    }
                yield Cell(name, position, config_id, levels, settings, shape, settings.get("folds") or 0)
        for variant_name, key in sorted(unused, key=str):
            where = f"variants.{variant_name}.{key}" if variant_name else f"The factor {key}"
            raise SwarmsweepError(
                f"{where} affects no run, since it does not apply with the other settings. Remove it."
            )

    def _settings_that_must_apply(self) -> set[tuple[str | None, str]]:
        """Pairs of a variant, or None for a factor, and a parameter. Unused, it would disguise equal runs."""
        return {(None, name) for name in self.factors if name != "variant"} | {
            (name, key) for name, variant in self.variants.items() for key in variant.parameters()
        }

    def check(self) -> None:
        """Refuse the study if any of its runs could not be carried out."""
        self._check_one_source_each()
        if self.size > MAX_RUNS:
            configurations = math.prod(axis.size for axis in self.axes)
            raise SwarmsweepError(
                f"The study has {self.size:,} runs ({len(self.datasets)} data sets x {configurations:,} "
                f"configurations x {len(self.seeds):,} seeds); the limit is {MAX_RUNS:,}."
            )
        for _ in itertools.islice(self.cells(), CHECKED_AT_ONCE):
            pass

    def _check_one_source_each(self) -> None:
        in_variants = set().union(*(variant.parameters() for variant in self.variants.values()))
        sections = dict.fromkeys(in_variants, "variants")
        for axis in self.axes:
            for name in axis.factors:
                if name in sections:
                    raise SwarmsweepError(f"{name} is set in both [{axis.section}] and [{sections[name]}].")
                if (other := BUDGETS.get(name)) in sections:
                    raise SwarmsweepError(
                        f"[{axis.section}] sets {name} and [{sections[str(other)]}] sets {other}: keep one."
                    )
                sections[name] = axis.section


def _cross(axes: Sequence[SweepAxis]) -> Iterator[tuple[Any, ...]]:
    """Like itertools.product, without holding a million Sobol points."""
    if not axes:
        yield ()
        return
    for head in _cross(axes[:-1]):
        for level in axes[-1].levels():
            yield head + level
