"""Sweeps of neural networks trained by particle swarms. docs/python.md describes these names.

They load on first use, so that the command line starts quickly.
"""

from importlib import import_module
from pkgutil import extend_path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from swarmsweep._api import *  # noqa: F403

# Python that is started in a clone finds this folder first, and the other packages only where pip put them.
__path__ = extend_path(__path__, __name__)  # noqa: F405

_HOMES = {
    **dict.fromkeys(
        ("make_study", "run", "submit", "results", "traces", "sql", "connect", "compare", "report", "predict"), "_api"
    ),
    **dict.fromkeys(("SwarmClassifier", "SwarmRegressor"), "_estimators"),
    **dict.fromkeys(("Optimiser", "Group", "SWARM_SIZE"), "trainer.optimiser"),
    **dict.fromkeys(("Parameter", "takes"), "trainer.parameters"),
    "Activation": "trainer.activations",
    "Pso": "trainer.pso",
    "Snapshot": "trainer.monitors",
    "SwarmsweepError": "study.errors",
    "check_method": "study.selfcheck",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'swarmsweep' has no attribute {name!r}")
    return getattr(import_module(f"swarmsweep.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(_HOMES)
