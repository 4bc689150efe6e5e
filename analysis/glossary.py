"""What a report's symbols and parameters mean."""

import re
from collections.abc import Collection, Iterable

from swarmsweep.analysis.results import Results
from swarmsweep.core.registry import registry

TERMS = {
    "e_t": "training error: the mean squared error on the training rows; on a function, the error of the best point",
    "e_g": "generalisation error: the mean squared error on held-out rows, which training never sees",
    "e_v": "validation error: the mean squared error on the rows that are held back for stopping and choosing",
    "rho_f": "generalisation factor: generalisation error over training error",
    "diversity": "how far the particles lie from the swarm's centre, on average",
    "config_id": "a configuration: one level of each factor",
    "variant": "a named bundle of parameters",
    "tuning": "tuned has the parameters that a race chose, and untuned those of the study file",
    "On these rows": "a claim about this table of data: other splits of it would show the same",
    "For new data": "the stronger claim that fresh data from the same source would show the same",
    "p": "the chance of so large a difference if there were none; where it is corrected, over all tests of its table",
    "p_adjusted": "p, corrected for the number of tests in its table",
    "n": "the number of runs, or of pairs in a test",
    "given": "the levels of the other factors",
}
_PLAIN_WORDS = {"algorithm", "evaluations", "iterations", "dimensions", "accuracy", "split", "folds", "measures"}


def meanings(results: Results) -> dict[str, str]:
    """Of the study's measures and factors, and of its parameters that are no everyday words."""
    found = {name: measure.label for name, measure in results.declared.items() if measure.label not in ("", name)}
    chosen = {*results.factors, *(name for race in results.races for name in race.plan.space)}
    for name, parameter in registry.parameters.items():
        if parameter.about and (name in chosen or not name.isalpha()):
            found[name] = parameter.about
    return {name: text for name, text in (found | TERMS).items() if name not in _PLAIN_WORDS}


def explained(texts: Iterable[str], known: dict[str, str], earlier: Collection[str] = ()) -> dict[str, str]:
    """The terms that these texts use, in their order there."""
    pattern = rf"(?<![\w-])(?:{'|'.join(map(re.escape, known))})(?![\w-])"
    return {term: known[term] for term in re.findall(pattern, " ".join(texts)) if term not in earlier}
