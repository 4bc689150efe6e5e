"""A study, and its expansion into cells: one for each data set and configuration."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.study import own_code
from swarmsweep.study.axes import MAX_RUNS, UNSET, SweepAxis, Variant
from swarmsweep.study.cell import Cell, format_config_id
from swarmsweep.study.comparisons import ComparisonSpec
from swarmsweep.study.race_plan import RacePlan
from swarmsweep.study.resolve import BUDGETS, Layer, StudyData, resolve
from swarmsweep.study.tune import TUNED, TUNING, Tuning
from swarmsweep.trainer.limits import check_feasible
from swarmsweep.trainer.problem import ProblemData, problem_for

CHECKED_AT_ONCE = 5000  # cells; the rest are checked as they are stored, and a fault rolls that back
_NO_VARIANT = Variant()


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
    races: Sequence[RacePlan] = ()  # they follow from the rest
    tunings: Mapping[str | None, Tuning] = field(default_factory=dict)  # by variant

    @property
    def input_files(self) -> list[Path]:
        return [
            file for file in (self.file, *(file for source in self.datasets.values() for file in source.files)) if file
        ]

    @property
    def data(self) -> dict[str, ProblemData]:
        return {name: source.data for name, source in self.datasets.items()}

    @property
    def factors(self) -> list[str]:
        return [factor for axis in self.axes for factor in axis.factors]

    @property
    def size(self) -> int:
        """The number of runs, or more if Sobol points on whole numbers coincide, or only some runs have folds.

        It leaves out the runs of races.
        """
        replicates = len(self.seeds) * max(self.fold_counts, default=1)
        return len(self.datasets) * replicates * self.configuration_count

    @property
    def configuration_count(self) -> int:
        return math.prod(axis.size for axis in self.axes)

    @cached_property
    def fold_counts(self) -> set[int]:
        """Every value that `folds` is given."""
        layers = [self.params, *self.per_dataset.values()]
        layers += [
            each for variant in self.variants.values() for each in (variant.params, *variant.per_dataset.values())
        ]
        for axis in (axis for axis in self.axes if "folds" in axis.factors and axis.size <= MAX_RUNS):
            layers += ({"folds": each} for each in {level[axis.factors.index("folds")] for level in axis.levels()})
        return {layer["folds"] for layer in layers if isinstance(layer.get("folds"), int)}

    def replicates(self) -> Iterator[tuple[int, int, int]]:
        """Rows of (replicate set, seed, fold). A set is named by its number of folds."""
        for folds in (0, *self.fold_counts):
            yield from ((folds, seed, fold) for seed in self.seeds for fold in range(folds or 1))

    def configurations(self) -> Iterator[dict[str, Any]]:
        """Each one's level of the factors that it has."""
        factors = self.factors
        for values in _cross(self.axes):
            yield {name: value for name, value in zip(factors, values, strict=True) if value is not UNSET}

    def layers(self, dataset: str, levels: Layer) -> list[Layer]:
        """What sets a cell's parameters, weakest first."""
        variant = self.variants[levels["variant"]] if self.variants else _NO_VARIANT
        # A race must know which rows to leave alone, so the seeds that confirm its winner share one split.
        fixed = {"split_seed": next(iter(self.tunings.values())).seed} if self.tunings else {}
        own, variants_own = self.per_dataset.get(dataset, {}), variant.per_dataset.get(dataset, {})
        return [self.datasets[dataset].defaults, fixed, self.params, own, levels, variant.params, variants_own]

    def cells(self) -> Iterator[Cell]:
        """All that wait for no race.

        Raises at the first one whose runs could not be carried out, or at the end if a setting had no effect.
        """
        own_code.activate(self.code)
        feasible, unused = set(), self._settings_that_must_apply()
        for position, levels in enumerate(self.configurations()):
            config_id = format_config_id(levels)
            for name, source in self.datasets.items() if levels.get(TUNING) != TUNED else ():
                settings = resolve(source.data, self.layers(name, levels))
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
        return {(None, name) for name in self.factors if name not in ("variant", TUNING)} | {
            (name, key)
            for name, variant in self.variants.items()
            for key in variant.parameters() | variant.sobol.keys() - {"points"}
        }

    def check(self) -> None:
        """Refuse the study if any of its runs could not be carried out."""
        self._check_one_source_each()
        if self.size > MAX_RUNS:
            raise SwarmsweepError(
                f"The study has {self.size:,} runs ({len(self.datasets)} data sets x {self.configuration_count:,} "
                f"configurations x {len(self.seeds):,} seeds); the limit is {MAX_RUNS:,}."
            )
        for _ in itertools.islice(self.cells(), CHECKED_AT_ONCE):
            pass

    def _check_one_source_each(self) -> None:
        in_variants = set().union(*(variant.parameters() for variant in self.variants.values()))
        sections = dict.fromkeys(in_variants, "variants")
        for name, variant in self.variants.items():
            for key in variant.parameters() & variant.sobol.keys():
                raise SwarmsweepError(f"{key} is set in both [variants.{name}] and its sobol.")
        own_ranges = {key for variant in self.variants.values() for key in variant.sobol}
        for axis in self.axes:
            for name in axis.factors:
                if name in sections and (name not in own_ranges or sections[name] != axis.section):
                    raise SwarmsweepError(f"{name} is set in both [{axis.section}] and [{sections[name]}].")
                if (other := BUDGETS.get(name)) in sections:
                    raise SwarmsweepError(
                        f"[{axis.section}] sets {name} and [{sections[str(other)]}] sets {other}: keep one."
                    )
                sections[name] = axis.section
        for tuning in self.tunings.values():
            for name in tuning.space.keys() & self.factors:
                raise SwarmsweepError(f"{name} is set in both [{tuning.where}] and [{sections[name]}].")


def _cross(axes: Sequence[SweepAxis]) -> Iterator[tuple[Any, ...]]:
    """Like itertools.product, without holding a million Sobol points."""
    if not axes:
        yield ()
        return
    for head in _cross(axes[:-1]):
        for level in axes[-1].levels():
            yield head + level
