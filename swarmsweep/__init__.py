"""Sweeps of neural networks trained by particle swarms. docs/python.md describes these names.

They load on first use, so that the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from swarmsweep.api.findings import *  # noqa: F403
    from swarmsweep.api.functions import *  # noqa: F403
    from swarmsweep.api.networks import *  # noqa: F403

_MODULES = {
    **dict.fromkeys(("make_study", "run", "submit", "results", "traces", "sql", "connect"), "api.functions"),
    **dict.fromkeys(("compare", "table", "importance", "plot", "report"), "api.findings"),
    **dict.fromkeys(("predict", "predictions", "weights"), "api.networks"),
    **dict.fromkeys(("SwarmClassifier", "SwarmRegressor"), "_estimators"),
    **dict.fromkeys(("Optimiser", "Group", "SWARM_SIZE"), "trainer.optimiser"),
    **dict.fromkeys(("Parameter", "takes"), "core.parameters"),
    "Activation": "trainer.problems.network.activations",
    "Fit": "trainer.problems.network.fit",
    **dict.fromkeys(("Loss", "Penalty"), "trainer.problems.network.losses"),
    "Measure": "core.measures",
    "Pso": "trainer.optimisers.pso",
    "Snapshot": "trainer.problems.network.measures",
    "SwarmsweepError": "core.errors",
    "check_method": "study.check_method",
}
__all__ = [name for name, module in _MODULES.items() if module != "_estimators"]  # those need scikit-learn


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'swarmsweep' has no attribute {name!r}")
    return getattr(import_module(f"swarmsweep.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return list(_MODULES)
