"""Which races a tuned study has."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

from swarmsweep.core.errors import SwarmsweepError, errors_prefixed_with
from swarmsweep.core.formatting import pluralise
from swarmsweep.core.measures import SQUARED_TARGET_UNITS
from swarmsweep.core.registry import registry
from swarmsweep.core.settings import Settings
from swarmsweep.study.axes import MAX_RUNS
from swarmsweep.study.decidable import applies
from swarmsweep.study.race_plan import MAX_RACES, Datasets, Entrant, RacePlan, Replicate
from swarmsweep.study.resolve import merged, resolve
from swarmsweep.study.study import Study
from swarmsweep.study.tune import TUNED, TUNING, Tuning
from swarmsweep.trainer.problem import ProblemData
from swarmsweep.trainer.recorder import chosen_measures
from swarmsweep.tuning.race import first_size, least_budget
from swarmsweep.tuning.space import Point, Range, Space, sobol_shares

SEEDS_APART = 10_000  # a race's seeds start at a multiple of this


def _set_of_fold(fold: int) -> int:
    """Above every number of folds, which names the set that has them all."""
    return SEEDS_APART + 1 + fold


def confirming_replicates(study: Study) -> Iterator[Replicate]:
    """A set for each outer fold, since each has a winner of its own."""
    folds = range(max(study.fold_counts, default=0) if study.tunings else 0)
    return ((_set_of_fold(fold), seed, fold) for fold in folds for seed in study.seeds)


def _metric(tuning: Tuning, name: str, data: ProblemData, settings: Settings) -> str:
    measure = registry.measures[tuning.metric or ("e_g" if "split" in settings else "e_t")]
    lacking = measure.optional and measure not in chosen_measures(settings)
    if (
        lacking
        or not applies(measure.name, data)
        or (measure.name == "e_v" and not settings.get("validation_fraction"))
    ):
        raise SwarmsweepError(f"its metric {measure.name} has no value in the runs on {name}.")
    if "encoding" in tuning.space and measure.unit == SQUARED_TARGET_UNITS:
        raise SwarmsweepError(f'each encoding has its own unit for {measure.name}. Set metric = "error_rate".')
    return measure.name


def _entrant(study: Study, tuning: Tuning, levels: Mapping[str, Any], name: str, fold: int | None) -> Entrant | None:
    data, given = study.datasets[name].data, merged(study.layers(name, levels))
    settings = resolve(data, [given])
    if settings.get("inner_split") or settings.get("split_seed", 0) is None:
        raise SwarmsweepError('its winners need rows that no race sees. Remove inner_split, or split_seed = "none".')
    metric = _metric(tuning, name, data, settings)
    make = partial(Entrant, given, metric=metric, sign=registry.measures[metric].sign)
    if not (folds := settings.get("folds")):
        return make({"inner_split": True}, fold=0, confirming_set=0 if fold is None else None)
    if fold is None:
        return make({"folds": None, "split_seed": None, "split": settings["split"]}, fold=0, confirming_set=None)
    return make({"inner_split": True}, fold=fold, confirming_set=_set_of_fold(fold)) if fold < folds else None


def _probes(space: Space) -> Iterator[Point]:
    """Points that take every choice, and spread over the other ranges."""
    points = max(first_size(space), 2 * max(len(each.choices) for each in space.values()))
    for shares in sobol_shares(len(space), points):
        yield tuple(each.value(share, 6) for each, share in zip(space.values(), shares, strict=True))


def _checked(plan: RacePlan, datasets: Datasets) -> RacePlan:
    """Without the ranges that apply to none of its runs."""
    found: list[tuple[str, Settings]] = []
    errors: list[SwarmsweepError] = []
    for point in _probes(plan.space) if plan.space else ():
        try:
            plan.check(datasets, point)
            found += [(name, plan.settings(datasets, name, point)) for name in plan.entrants]
        except SwarmsweepError as error:
            errors.append(error)
    if errors and not found:
        raise errors[0]
    if len({(name, settings.evaluations) for name, settings in found}) > len(plan.entrants):
        raise SwarmsweepError("its points would differ in budget. Set evaluations in place of iterations.")
    space = {key: each for key, each in plan.space.items() if any(key in settings for _, settings in found)}
    if space and plan.runs < (least := least_budget(space) * len(plan.entrants)):
        across = f" on {pluralise(len(plan.entrants), 'data set')} at once" * (len(plan.entrants) > 1)
        raise SwarmsweepError(
            f"runs = {plan.runs:,} is too small a budget for {pluralise(len(space), 'range')}{across}. "
            f"It takes at least {least:,}."
        )
    untuned = [resolve(datasets[name], [entrant.given]) for name, entrant in plan.entrants.items()]
    used = {name for each in (*untuned, *(settings for _, settings in found)) for name in each.plugin_versions}
    start = [untuned[0].get(key) for key in space]
    return replace(
        plan,
        space=space,
        start=start if all(map(Range.holds, space.values(), start, strict=True)) else None,
        runs=plan.runs if space else 0,
        plugins={name: (kind, each.version) for (kind, name), each in registry.plugins.items() if name in used},
    )


def _plans(study: Study, position: int, levels: dict[str, Any], first_seed: int) -> Iterator[RacePlan]:
    tuning, datasets = study.tunings[levels.get("variant")], study.data
    for names in [[name] for name in datasets] if tuning.per_dataset else [list(datasets)]:
        folds = max(resolve(datasets[name], study.layers(name, levels)).get("folds") or 0 for name in names)
        for fold in (None, *range(folds)):
            entrants = {name: each for name in names if (each := _entrant(study, tuning, levels, name, fold))}
            confirming = len(study.seeds) * sum(each.confirming_set is not None for each in entrants.values())
            options = tuning.runs, tuning.round_size, tuning.seed, first_seed, confirming
            dataset = names[0] if tuning.per_dataset else None
            yield _checked(
                RacePlan(levels, position, dataset, fold, entrants, dict(tuning.space), None, *options, {}), datasets
            )


def plan(study: Study) -> list[RacePlan]:
    """A race for each configuration and data set, or for all data sets at once; with folds, one more for each fold."""
    if not study.tunings:
        return []
    seed, taken = next(iter(study.tunings.values())).seed, {seed // SEEDS_APART for seed in study.seeds}
    first_seed = SEEDS_APART * next(block for block in count(1 + seed) if block not in taken)
    plans: list[RacePlan] = []
    for position, levels in enumerate(study.configurations()):
        if levels[TUNING] == TUNED:
            with errors_prefixed_with(f"[{study.tunings[levels.get('variant')].where}]"):
                for each in _plans(study, position, levels, first_seed):
                    if len(plans) == MAX_RACES:
                        raise SwarmsweepError(f"the study would have more than {MAX_RACES:,} races.")
                    plans.append(
                        replace(each, number=len(plans), first_position=study.configuration_count + len(plans))
                    )
    used = {(variant, name) for each in plans for name in each.space for variant in (None, each.levels.get("variant"))}
    for variant, tuning in study.tunings.items():
        for name in tuning.space:
            if (variant if name in tuning.own else None, name) not in used:
                where = tuning.where if name in tuning.own else "tune"
                raise SwarmsweepError(
                    f"{where}.{name} affects no run, since it does not apply with the other settings. Remove it."
                )
    if (runs := study.size + sum(each.runs for each in plans)) > MAX_RUNS:
        raise SwarmsweepError(f"With its races the study has {runs:,} runs; the limit is {MAX_RUNS:,}.")
    return plans
