"""Users' own optimisers, topologies, activations, losses, penalties and measures, found through entry points."""

import logging
import math
import re
from dataclasses import replace
from functools import cache, partial
from importlib.metadata import entry_points
from typing import Any

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.core.measures import Measure
from swarmsweep.core.parameters import Parameter, parameters_of
from swarmsweep.core.registry import Plugin, registry
from swarmsweep.study import plugin_source
from swarmsweep.trainer.optimiser import Optimiser
from swarmsweep.trainer.problems.network.activations import Activation
from swarmsweep.trainer.problems.network.losses import Loss, Penalty

GROUPS = {
    "swarmsweep.optimisers": "optimiser",
    "swarmsweep.topologies": "topology",
    "swarmsweep.activations": "activation",
    "swarmsweep.losses": "loss",
    "swarmsweep.penalties": "penalty",
    "swarmsweep.measures": "measure",
}
_NAME = re.compile(r"[a-z][a-z0-9_]{0,39}")  # it becomes a column's name
_RESERVED = {
    *("study", "run_id", "dataset", "config_id", "variant", "seed", "fold", "overflowed", "seconds", "n", "iteration"),
    *("task", "points", "per_dataset", "plugins", "position", "place", "given", "level"),
    *("phase", "tuning", "race_round", "tune", "sobol"),
}

log = logging.getLogger(__name__)


@cache
def load() -> None:
    """Register every installed plug-in. A faulty one is named and left out, so that it stops no other study."""
    installed = entry_points()
    for group, kind in GROUPS.items():
        for entry in sorted(installed.select(group=group)):
            try:
                component, version = validated(kind, entry.name, entry.load()), partial(plugin_source.version, entry)
                registry.add(kind, {entry.name: component}, Plugin(version(), version))
            except Exception as error:
                log.warning(
                    "The plug-in %s (%s) is left out: %s: %s", entry.name, entry.value, type(error).__name__, error
                )


def check_unchanged(name: str, plugin: Plugin) -> None:
    """After an edit, a notebook holds the old code, or after a reload a mix, under the version that it loaded."""
    if plugin.version != plugin.version_on_disk():
        raise SwarmsweepError(f"The plug-in {name} has changed since this process loaded it. Restart Python.")


def validated(kind: str, name: str, component: Any) -> Any:
    """The component as the registry holds it. Raises ValueError if it cannot be registered."""
    in_file = ":" in name  # its column is then called as the function or the Measure is
    if kind == "measure" and callable(component):
        component = Measure(name.rpartition(":")[2], each_iteration=component)
    if (wrap := {"loss": Loss, "penalty": Penalty}.get(kind)) and callable(component):
        component = wrap(component, parameters=parameters_of(component))
    fits = {
        "loss": isinstance(component, Loss),
        "penalty": isinstance(component, Penalty),
        "optimiser": isinstance(component, type) and issubclass(component, Optimiser),
        "activation": isinstance(component, Activation),
        "measure": isinstance(component, Measure) and (component.final or component.each_iteration),
    }
    if not fits.get(kind, callable(component)):
        raise ValueError("it must be an Optimiser class, an Activation, Loss, Penalty or Measure, or a function")
    if not (in_file or _NAME.fullmatch(name)) or name in registry.components[kind] or name == "none":
        raise ValueError("its name is taken, or is not lower-case letters, digits and underscores")
    for column in [component.name] if kind == "measure" else getattr(component, "observes", ()):
        taken = column in registry.components["measure"] and not registry.measures[column].optional
        if taken or not _NAME.fullmatch(column) or column in (*_RESERVED, *registry.parameters):
            raise ValueError(f"{column!r} cannot be the name of a measure")
    declared = parameters_of(component)
    if not isinstance(declared, tuple | list) or not all(isinstance(each, Parameter) for each in declared):
        raise ValueError("`parameters` must be a tuple of Parameter, and one alone needs a comma: (SWARM_SIZE,)")
    for parameter in declared:
        _check_parameter(parameter, kind)
    if kind == "measure" and component.name != name and not in_file:
        raise ValueError(f"the Measure is called {component.name}, and must have its entry point's name")
    return replace(component, optional=True, traced=False) if kind == "measure" else component


def _check_parameter(parameter: Parameter, kind: str) -> None:
    name, known = parameter.name, registry.parameters.get(parameter.name)
    if not _NAME.fullmatch(name) or name in (*_RESERVED, *registry.measures):
        raise ValueError(f"{name!r} cannot be the name of a parameter")
    if parameter.kind not in (int, float, str, bool):
        raise ValueError(f"{name} must be an int, a float, a str or a bool")
    if parameter.per_run and (kind != "optimiser" or parameter.kind is str):
        raise ValueError(f"{name} cannot be per_run: only an optimiser's numbers can")
    if known and known != parameter:
        raise ValueError(f"another parameter is already called {name}; rename it, or take that very one")
    if not (callable(parameter.default) or isinstance(parameter.default, parameter.kind) or parameter.optional):
        raise ValueError(f"the default of {name} must be of type {parameter.kind.__name__}")
    if isinstance(parameter.default, float) and not math.isfinite(parameter.default):
        raise ValueError(f"the default of {name} must be finite; for no limit, use None and optional=True")
