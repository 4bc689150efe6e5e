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
    "On these rows": "a claim about the data at hand, however often the runs were repeated",
    "For new data": "the stronger claim that fresh data from the same source would show the same",
    "p": "the chance of seeing so large a difference if there were none",
    "p_adjusted": "p, corrected for the number of tests in its table",
    "n": "the number of runs, or of pairs in a test",
    "given": "the levels of the other factors",
}
_PLAIN_WORDS = {"algorithm", "evaluations", "iterations", "dimensions", "accuracy", "split", "folds", "measures"}


def meanings(results: Results) -> dict[str, str]:
    """By the text that shows a term's use. A parameter that is an everyday word counts where it is given a value."""
    found = {name: measure.label for name, measure in results.declared.items() if measure.label not in ("", name)}
    chosen = {*results.factors, *(name for race in results.races for name in race.plan.space)}
    for name, parameter in registry.parameters.items():
        if parameter.about:
            found[name if name in chosen or not name.isalpha() else f"{name} ="] = parameter.about
    return {name: text for name, text in (found | TERMS).items() if name not in _PLAIN_WORDS}


def explained(texts: Iterable[str], known: dict[str, str], earlier: Collection[str] = ()) -> dict[str, str]:
    """The terms that these texts use, in their order there."""
    pattern = rf"(?<![\w-])(?:{'|'.join(map(re.escape, known))})(?![\w-])"
    found = {term.removesuffix(" ="): known[term] for term in re.findall(pattern, " ".join(texts))}
    return {term: meaning for term, meaning in found.items() if term not in earlier}
