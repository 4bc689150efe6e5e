"""Before any run: whether a study is large enough for the tests that it declares."""

import math
from collections.abc import Iterator
from itertools import count, islice

from swarmsweep.core.formatting import pluralise
from swarmsweep.core.registry import registry
from swarmsweep.study.comparisons import EITHER_ERROR, WHOLE_CONFIGURATION, ComparisonSpec
from swarmsweep.study.resolve import BUDGETS
from swarmsweep.study.study import CHECKED_AT_ONCE, Study
from swarmsweep.trainer.problem import ProblemData
from swarmsweep.trainer.problems.network.dataset import Dataset
from swarmsweep.trainer.problems.network.scores import OF_CLASSES, OF_NUMBERS


def least_p(test: str, n: int, alternative: str) -> float:
    """The smallest p that n untied pairs can give."""
    tails = 2 if alternative == "two_sided" else 1
    if test in ("signed_rank", "mann_whitney"):
        return tails / (2**n if test == "signed_rank" else math.comb(2 * n, n))
    return float(n < 2)


def needed(test: str, tests: int, spec: ComparisonSpec) -> int:
    """The fewest pairs with which one of that many tests could reach alpha."""
    factor = 1 if spec.correction == "none" else tests
    return next(n for n in count(1) if least_p(test, n, spec.alternative) * factor <= spec.alpha)


def _tests_on_one_dataset(study: Study, spec: ComparisonSpec) -> int:
    levels, strata = 1, 1
    for axis in study.axes:
        chosen = [spec.levels_of(name) for name in axis.factors if name in spec.where]
        size = min(map(len, chosen)) if chosen else axis.size
        if spec.by in (WHOLE_CONFIGURATION, *axis.factors):
            levels *= size
        else:
            strata *= size
    return strata * (math.comb(levels, 2) if spec.control is None else levels - 1)


def applies(metric: str, data: ProblemData) -> bool:
    if not isinstance(data, Dataset):
        return metric == EITHER_ERROR or not (metric in registry.measures and registry.measures[metric].held_out)
    return metric not in (OF_NUMBERS if data.classes else (*OF_CLASSES, "error_rate", "train_error_rate"))


def _budgets_differ(study: Study) -> bool:
    budgets = {(cell.dataset, cell.settings.evaluations) for cell in islice(study.cells(), CHECKED_AT_ONCE)}
    return len(budgets) > len(study.datasets)


def warnings(study: Study) -> Iterator[str]:
    for spec in study.comparisons:
        datasets = sum(applies(spec.metric, study.datasets[name].data) for name in spec.datasets or study.datasets)
        tests = _tests_on_one_dataset(study, spec)
        if not datasets:
            yield f"The test of {spec.metric} by {spec.by} cannot be made: {spec.metric} applies to none of its data."
            continue
        final = spec.metric in registry.measures and registry.measures[spec.metric].final and spec.metric != "rho_f"
        if final and spec.equal_budgets and spec.by not in BUDGETS and _budgets_differ(study):
            yield f"The budgets differ, and {spec.metric} has no trace by which to compare them at an equal one."
        seeds = math.ceil(needed(spec.test, tests * datasets, spec) / max(study.fold_counts or [1]))
        if len(study.seeds) < seeds:
            yield (
                f"The test of {spec.metric} by {spec.by} cannot be decided with {pluralise(len(study.seeds), 'seed')}: "
                f"it needs at least {seeds} seeds."
            )
        if 1 < datasets < (least := needed("signed_rank", tests, spec)):
            yield (
                f"Each of the {datasets} data sets gets its own test of {spec.metric} by {spec.by}. "
                f"A test across them cannot be decided: it needs at least {least} data sets."
            )
