"""A study's methods, as a paragraph that could go into a paper."""

from collections.abc import Iterable, Sequence
from importlib.metadata import version

from swarmsweep.analysis import protocol, tuning
from swarmsweep.analysis.comparison import Comparison, describe_options
from swarmsweep.analysis.families import decided_across
from swarmsweep.analysis.new_data import NOT_TESTED
from swarmsweep.analysis.results import StoredResults, level_text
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


def _parameters(algorithm: str, settings: Sequence[Settings], varied: Iterable[str]) -> str:
    """The optimiser's own, and any others that are not at their default."""
    own = {each.name for each in parameters_of(registry.components["optimiser"].get(algorithm))}
    names, found = dict.fromkeys(name for each in settings for name in each), []
    for name in (name for name in names if name not in {*_DESCRIBED_ELSEWHERE, *varied}):
        values = dict.fromkeys(each[name] for each in settings if name in each)
        parameter = registry.parameters.get(name)
        changed = not parameter or any(each[name] != parameter.default_for(each) for each in settings if name in each)
        if changed or (name in own and list(values) != [None]):
            found.append(f"{name} = {_either(format_number(v, 6) if v is not None else level_text(v) for v in values)}")
    return f"The optimiser {algorithm} has {', '.join(found)}." if found else f"The optimiser {algorithm} is used."


def _factors(results: StoredResults) -> str:
    parts = []
    for name in (name for name in results.factors if name != TUNING):
        levels = results.levels(name)
        listed = (
            ", ".join(levels)
            if len(levels) <= MAX_LEVELS_LISTED
            else f"{len(levels)} levels in {extent(results.runs[name])}"
        )
        parts.append(f"{name} ({listed})")
    return f"We vary {join_names(parts)}." * bool(parts)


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


def paragraph(results: StoredResults, primary: Sequence[Comparison]) -> str:
    settings, functions = results.settings, results.functions
    datasets = [name for name in results.datasets if name not in functions]
    problems = [
        f"{pluralise(len(n), noun)} ({', '.join(n)})"
        for n, noun in ((datasets, "data set"), (functions, "function"))
        if n
    ]
    varied = [*results.factors, *(name for race in results.races for name in race.plan.space)]
    algorithms = dict.fromkeys(each.algorithm for each in settings)
    sentences = [
        f"We use {' and '.join(problems)}.",
        _factors(results),
        _networks(settings),
        *(_parameters(name, [each for each in settings if each.algorithm == name], varied) for name in algorithms),
        protocol.describe(results, races=False),
        tuning.describe(results.races, ranges=True),
        *map(_tests, primary),
        f"The analysis is that of swarmsweep {version('swarmsweep')}.",
    ]
    return " ".join(filter(None, sentences))
