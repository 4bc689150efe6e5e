"""Users' own optimisers, topologies, activations and measures, found through entry points."""

import logging
import re
from functools import cache
from importlib.metadata import EntryPoint, entry_points

from swarmsweep.study import plugin_source
from swarmsweep.study.errors import SwarmsweepError
from swarmsweep.trainer import catalogue
from swarmsweep.trainer.activations import Activation
from swarmsweep.trainer.measures import MEASURES, OPTIONAL_MEASURES
from swarmsweep.trainer.optimiser import Optimiser
from swarmsweep.trainer.parameters import Parameter, parameters_of

GROUPS = {
    "swarmsweep.optimisers": "algorithm",
    "swarmsweep.topologies": "topology",
    "swarmsweep.activations": "activation",
    "swarmsweep.measures": "measures",
}
_NAME = re.compile(r"[a-z][a-z0-9_]{0,39}")  # it becomes a column's name
_COLUMNS = {
    *("study", "run_id", "dataset", "config_id", "variant", "seed", "overflowed", "seconds", "n", "iteration"),
    *("task", "points", "per_dataset", "plugins", "position", "place", "given", "level", *MEASURES),
}

_LOADED: dict[str, EntryPoint] = {}  # by name and version, as the parameter `plugins` lists them

log = logging.getLogger(__name__)


@cache
def load() -> None:
    """Register every installed plug-in. A faulty one is named and left out, so that it stops no other study."""
    installed = entry_points()
    for group, kind in GROUPS.items():
        for entry in sorted(installed.select(group=group)):
            try:
                part = entry.load()
                check(kind, entry.name, part)
                catalogue.register(kind, entry.name, part, version := plugin_source.version(entry))
                _LOADED[f"{entry.name}={version}"] = entry
            except Exception as error:
                log.warning(
                    "The plug-in %s (%s) is left out: %s: %s", entry.name, entry.value, type(error).__name__, error
                )


def check_unchanged(listed: str | None) -> None:
    """After an edit, a notebook holds the old code, or after a reload a mix, under the version that it loaded."""
    for each in (listed or "").split(", "):
        if (entry := _LOADED.get(each)) and each != f"{entry.name}={plugin_source.version(entry)}":
            raise SwarmsweepError(f"The plug-in {entry.name} has changed since this process loaded it. Restart Python.")


def check(kind: str, name: str, part: object) -> None:
    """Raise ValueError if the part cannot be registered."""
    fits = {
        "algorithm": isinstance(part, type) and issubclass(part, Optimiser) and hasattr(part, "state"),
        "activation": isinstance(part, Activation),
    }
    if not fits.get(kind, callable(part)):
        raise ValueError("it must be an Optimiser class with `state`, an Activation or a function, as its group says")
    if not _NAME.fullmatch(name) or name in catalogue.PARTS[kind] or name == "none":
        raise ValueError("its name is taken, or is not lower-case letters, digits and underscores")
    for traced in [name] if kind == "measures" else getattr(part, "observes", ()):
        if not _NAME.fullmatch(traced) or traced in _COLUMNS or traced in catalogue.PARAMETERS:
            raise ValueError(f"{traced!r} cannot be the name of a measure")
    for parameter in parameters_of(part):
        _check_parameter(parameter, kind)


def _check_parameter(parameter: Parameter, kind: str) -> None:
    name, known = parameter.name, catalogue.PARAMETERS.get(parameter.name)
    if not _NAME.fullmatch(name) or name in (*_COLUMNS, *OPTIONAL_MEASURES, *catalogue.PARTS["measures"]):
        raise ValueError(f"{name!r} cannot be the name of a parameter")
    if parameter.kind not in (int, float, str, bool):
        raise ValueError(f"{name} must be an int, a float, a str or a bool")
    if parameter.per_run and (kind != "algorithm" or parameter.kind is str):
        raise ValueError(f"{name} cannot be per_run: only an optimiser's numbers can")
    if known and name not in catalogue.PARTS and known != parameter:
        raise ValueError(f"another parameter is already called {name}; rename it, or take that very one")
    if not (callable(parameter.default) or isinstance(parameter.default, parameter.kind) or parameter.optional):
        raise ValueError(f"the default of {name} must be of type {parameter.kind.__name__}")
