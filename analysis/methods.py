"""A study's methods, as a paragraph that could go into a paper."""

from collections.abc import Iterable, Sequence
from importlib.metadata import version

from swarmsweep.analysis import protocol, tuning
from swarmsweep.analysis.comparison import Comparison, describe_options
from swarmsweep.analysis.families import decided_across
from swarmsweep.analysis.new_data import NOT_TESTED
from swarmsweep.analysis.results import StoredResults, as_number, level_text
from swarmsweep.analysis.significance import TITLES
from swarmsweep.analysis.summaries import extent
from swarmsweep.core.formatting import format_number, join_names, pluralise
from swarmsweep.core.parameters import parameters_of
from swarmsweep.core.registry import registry
from swarmsweep.core.settings import Settings
from swarmsweep.study.tune import TUNING
from swarmsweep.trainer.problems.network.settings import NetworkSettings

MAX_LEVELS_LISTED = 8
_DESCRIBED_ELSEWHERE = {
    *("algorithm", "evaluations", "iterations", "hidden", "hidden_layers", "hidden_widths", "activation", "loss"),
    *("split", "folds", "train_fraction", "validation_fraction", "split_seed", "dimensions", "bound_handling"),
    *("plugins", "objective", "measures", "precision"),
}


def _either(values: Iterable[object]) -> str:
    return " or ".join(dict.fromkeys(map(str, values)))


def _networks(settings: Sequence[Settings]) -> str:
    if not (networks := [each for each in settings if isinstance(each, NetworkSettings)]):
        return ""
    depths, widths = sorted({len(each.layers) for each in networks}), [n for each in networks for n in each.layers]
    return (
        f"Networks have {_either(depths)} hidden layer{'s' * (depths != [1])} of {protocol.span(widths)} "
        f"{_either(each.activation for each in networks)} units, and minimise the "
        f"{_either(each.loss.replace('_', ' ') for each in networks)}."
    )


def _parameters(whose: str, settings: Sequence[Settings], varied: Iterable[str]) -> str:
    """The optimiser's own, and any others that are not at their default."""
    algorithm = settings[0].algorithm
    start = f"The variant {whose} is {algorithm}" if whose else f"We run {algorithm}"
    own = {each.name for each in parameters_of(registry.components["optimiser"].get(algorithm))}
    names, found = dict.fromkeys(name for each in settings for name in each), []
    for name in (name for name in names if name not in {*_DESCRIBED_ELSEWHERE, *varied}):
        values = dict.fromkeys(each[name] for each in settings if name in each)
        parameter = registry.parameters.get(name)
        changed = not parameter or any(each[name] != parameter.default_for(each) for each in settings if name in each)
        if changed or (name in own and list(values) != [None]):
            texts = [format_number(value, 6) if value is not None else level_text(value) for value in values]
            found.append(f"{name} = {_either(texts)}" if len(texts) <= 2 else f"{name} set for each problem")
    return f"{start}, with {', '.join(found)}." if found else f"{start}."


def _factors(results: StoredResults) -> str:
    parts, sampled = [], results.study.definition.get("sobol", {})
    for name in (name for name in results.factors if name not in (TUNING, *sampled)):
        levels = results.levels(name)
        many = len(levels) > MAX_LEVELS_LISTED and as_number(levels[0]) is not None
        parts.append(
            f"{name} ({f'{len(levels)} levels in {extent(results.runs[name])}' if many else ', '.join(levels)})"
        )
    ranges = "; ".join(f"{name} in {each}" for name, each in sampled.items())
    return " ".join(
        [f"We vary {join_names(parts)}."] * bool(parts) + [f"Points of a Sobol sequence cover {ranges}."] * bool(ranges)
    )


def _tests(comparison: Comparison) -> str:
    spec, tests = comparison.spec, comparison.per_dataset
    whom = "with each other" if comparison.control is None else f"with {comparison.control}"
    text = (
        f"Levels of {spec.by} are compared {whom} in {comparison.label}: within each {comparison.noun} by "
        f"{TITLES[spec.test]} ({describe_options(spec, len(tests))})"
    )
    if set(tests.get("verdict_new_data", ())) - {NOT_TESTED}:
        text += ", for new data by the corrected resampled t-test (Nadeau and Bengio 2003)"
    if decided_across(comparison):
        text += f", and across {comparison.noun}s by the signed-rank test on their {spec.centre}s"
    return f"{text}."


def paragraph(results: StoredResults, primary: Sequence[Comparison], with_importance: bool) -> str:
    settings, functions = results.settings, results.functions
    datasets = [name for name in results.datasets if name not in functions]
    problems = [
        f"{pluralise(len(n), noun)} ({', '.join(n)})"
        for n, noun in ((datasets, "data set"), (functions, "function"))
        if n
    ]
    varied = [*results.factors, *(name for race in results.races for name in race.plan.space)]
    by_optimiser: dict[tuple[str, str], list[Settings]] = {}
    for cell in results.cells:
        by_optimiser.setdefault((cell.levels.get("variant", ""), cell.settings.algorithm), []).append(cell.settings)
    sentences = [
        f"We use {' and '.join(problems)}.",
        _factors(results),
        _networks(settings),
        *(_parameters(variant, each, varied) for (variant, _), each in by_optimiser.items()),
        protocol.describe(results, races=False),
        tuning.describe(results.races, results.not_raced, ranges=True),
        *map(_tests, primary),
        "The share of the variance that each parameter causes is estimated with a Gaussian process." * with_importance,
        f"The analysis is that of swarmsweep {version('swarmsweep')}.",
    ]
    return " ".join(filter(None, sentences))
