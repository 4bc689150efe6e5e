"""The 24 noiseless functions of BBOB (Hansen et al. 2009), from IOHexperimenter."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from swarmsweep.core.arrays import Array
from swarmsweep.core.errors import SwarmsweepError

NUMBERS = {f"bbob:{number}": number for number in range(1, 25)}
BOUND = 5.0
MAX_DIMENSIONS = 640


def instance_of(seed: int) -> int:
    return seed % (2**31 - 1) + 1


def library() -> Any:
    try:
        import ioh
    except ModuleNotFoundError:
        raise SwarmsweepError('The BBOB functions need an extra: pip install ".[ioh]"') from None
    return ioh


def errors_of(name: str, dimensions: int, seeds: Sequence[int]) -> Callable[[Array], Array]:
    """A function of (runs, candidates, dimensions) that gives each run's distance from its instance's optimum."""
    problems = [library().get_problem(NUMBERS[name], instance_of(seed), dimensions) for seed in seeds]
    optima = np.array([[problem.optimum.y] for problem in problems])

    def errors(candidates: Array) -> Array:
        rows = np.nan_to_num(candidates, nan=1e100).clip(-1e100, 1e100).tolist()
        return np.array([problem(own) for problem, own in zip(problems, rows, strict=True)]) - optima

    return errors
