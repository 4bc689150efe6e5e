"""Refusing settings that are each allowed, but cannot work together or would exhaust memory."""

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.core.settings import MAX_ITERATIONS
from swarmsweep.trainer.optimiser import optimiser_of
from swarmsweep.trainer.problem import Problem
from swarmsweep.trainer.recorder import WINDOW

MAX_SWARM_VALUES = 50_000_000  # particles x weights, or particles x neighbours: up to 100 bytes each in float32
MAX_EXTRA_BYTES = 3e9


def extra_bytes(problem: Problem) -> dict[str, int]:
    """A run's memory besides its swarm, by what makes it large."""
    own = optimiser_of(settings := problem.settings).working_bytes(settings)
    return {f"{settings.algorithm}'s own arrays, which grow with swarm_size": own, **problem.extra_bytes()}


def check_feasible(name: str, problem: Problem) -> None:
    problem.check(name)
    if (settings := problem.settings).iterations > MAX_ITERATIONS:
        raise SwarmsweepError(
            f"evaluations = {settings.evaluations:,} makes {settings.iterations:,} iterations; "
            f"the limit is {MAX_ITERATIONS:,}."
        )
    width = max(problem.dimensions, min(settings.swarm_size, settings.get("neighbourhood_size", 0)))
    if (values := max(settings.swarm_size, WINDOW) * settings.ensemble_size * width) > MAX_SWARM_VALUES:
        raise SwarmsweepError(
            f"swarm_size, ensemble_size and the {problem.dimensions:,} weights on {name} make {values:,} values "
            f"to search with; the limit is {MAX_SWARM_VALUES:,}."
        )
    if sum((extra := extra_bytes(problem)).values()) > MAX_EXTRA_BYTES:
        raise SwarmsweepError(
            f"A run on {name} would need about {sum(extra.values()) / 1e9:,.1f} GB besides its swarm, the most for "
            f"{max(extra, key=extra.__getitem__)}. The limit is {MAX_EXTRA_BYTES / 1e9:g} GB."
        )
    if settings.get("parts", 1) > problem.dimensions:
        raise SwarmsweepError(f"parts = {settings['parts']} is more than the {problem.dimensions} weights on {name}.")
