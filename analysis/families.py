"""Which of a report's tests are primary. They are one family, fixed by the study's design and not by its results."""

from collections.abc import Sequence
from dataclasses import replace

from swarmsweep.analysis.comparison import Comparison, across_datasets, all_levels_at_once, within_datasets
from swarmsweep.analysis.results import Results
from swarmsweep.study.comparisons import EITHER_ERROR, ComparisonSpec
from swarmsweep.study.decidable import needed
from swarmsweep.study.tune import TUNED, TUNING

PRIMARY, EXPLORATORY = "Primary: ", "Exploratory: "
MAX_LEVELS_COMPARED = 24


def planned(results: Results, declared: Sequence[ComparisonSpec]) -> list[tuple[ComparisonSpec, bool]]:
    """Each comparison, and whether it is primary: the first declared one, or else one measure by every factor."""
    if declared:
        return [(spec, index == 0) for index, spec in enumerate(declared)]
    few = [name for name in results.factors if 1 < len(results.levels(name)) <= MAX_LEVELS_COMPARED]
    # A Sobol dimension never varies alone, so no test could speak of it.
    alone = [
        name
        for name in few
        if results.means.duplicated(["dataset", *(other for other in results.factors if other != name)]).any()
    ]
    metrics = ("error_rate", "train_error_rate") if results.mixes_encodings else ("e_g", "e_t")
    first, *others = [name for name in metrics if name in results.measures]
    first, others = (EITHER_ERROR, []) if EITHER_ERROR in results.measures else (first, others)
    winners = {TUNING: [TUNED]} if TUNING in results.factors else {}
    # Winner against winner is the question, where a tuned study has several.
    alone = [name for name in alone if name != TUNING] or alone
    plan = []
    for name in alone:
        spec = ComparisonSpec(name, first, where={} if name == TUNING else winners)
        plan.append((replace(spec, alpha=spec.alpha / len(alone)), True))  # the factors share alpha
        plan += [(replace(spec, metric=metric), False) for metric in others]
    return plan + [(ComparisonSpec(TUNING, first), False)] * bool(winners and alone != [TUNING])


def decided_across(comparison: Comparison) -> bool:
    """Whether there are enough data sets for the tests across them to be the primary ones."""
    tests = comparison.across
    return bool(len(tests) and tests["n"].min() >= needed("signed_rank", len(tests), comparison.spec))


def split_sentences(comparison: Comparison, is_primary: bool) -> tuple[list[str], list[str]]:
    """The primary sentences, and the others."""
    within, omnibus, across = within_datasets(comparison), all_levels_at_once(comparison), across_datasets(comparison)
    if not is_primary:
        return [], [*within, *omnibus, *across]
    if decided_across(comparison):
        return across, [*within, *omnibus]
    return within, [*omnibus, *across]
