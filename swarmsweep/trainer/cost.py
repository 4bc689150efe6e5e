"""What a run costs, roughly: enough to size groups and batches, and to estimate a study."""

import math
from typing import NamedTuple

import numpy as np

from swarmsweep.trainer.optimiser import evaluations_per_iteration, optimiser_of
from swarmsweep.trainer.problem import Problem, Workload
from swarmsweep.trainer.speed import REFERENCE, SwarmSpeed, swarm_speed

GROUP_BYTES = 8_000_000
MAX_RUNS_IN_GROUP = 32
INTERPRETER_SHARE = 0.02  # below this, a larger group gains less than it loses in the cache

# Nanoseconds at the reference speed.
PER_PARTICLE = 80
PER_RUN = 600_000
PER_START_VALUE = 30


class Cost(NamedTuple):
    seconds: float  # of a run in a full group
    shared_seconds: float  # the interpreter's time, which is the same for a group of any size
    bytes: int  # its traces, networks and rows, before any compression


def _nanoseconds_per_iteration(problem: Problem, work: Workload, speed: SwarmSpeed) -> float:
    each = work.evaluation + speed.dimension * problem.dimensions + speed.interpreter * PER_PARTICLE
    return evaluations_per_iteration(problem.settings) * each + work.tracing


def group_size(problem: Problem) -> int:
    """Runs to step together: enough to share the interpreter's time, few enough to stay near the cache."""
    settings, optimiser, work = problem.settings, optimiser_of(problem.settings), problem.workload(timed=False)
    values = evaluations_per_iteration(settings) * (8 * problem.dimensions + work.values_per_candidate)
    size = (values + work.values_per_run) * np.dtype(settings.precision).itemsize
    fits = GROUP_BYTES // (size + settings.iterations + optimiser.working_bytes(settings))
    own_share = INTERPRETER_SHARE * _nanoseconds_per_iteration(problem, work, REFERENCE)
    return max(1, min(MAX_RUNS_IN_GROUP, fits, math.ceil(1000 * optimiser.shared_microseconds / own_share)))


def estimate(problem: Problem) -> Cost:
    """On one core of this machine, as it is installed."""
    settings, work, speed = problem.settings, problem.workload(timed=True), swarm_speed(problem.settings.precision)
    iterations, weights = settings.iterations, settings.ensemble_size * problem.dimensions
    shared = speed.interpreter * iterations * optimiser_of(settings).shared_microseconds / 1e6
    besides = speed.interpreter * (PER_RUN + work.setup + PER_START_VALUE * weights * settings.swarm_size)
    seconds = (iterations * _nanoseconds_per_iteration(problem, work, speed) + besides) / 1e9
    return Cost(float(seconds + shared / group_size(problem)), float(shared), 13 * iterations + 16 * weights + 2000)
