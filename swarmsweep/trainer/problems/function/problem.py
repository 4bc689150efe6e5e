"""Minimising a function within bounds. Its value, less any known optimum, is e_t."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from swarmsweep.core.arrays import Array, read_only
from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.core.measures import Measure
from swarmsweep.core.parameters import own_values
from swarmsweep.core.registry import registry
from swarmsweep.core.settings import Settings, choice, field
from swarmsweep.trainer.optimiser import Run
from swarmsweep.trainer.outcome import Solution, final_measures
from swarmsweep.trainer.problem import Objective, Problem, Workload
from swarmsweep.trainer.problems.function import bbob
from swarmsweep.trainer.problems.function.classic import CLASSIC

TASK = "function"
FOUND_WITHIN = 0.005  # of the range, for an optimum to count as found
DIFFERENCE_STEP = 1e-7  # of the range
NANOSECONDS_PER_VALUE = {"classic": 5, "bbob": 60}


@dataclass(frozen=True)
class Function:
    built_in: str | None  # else the setting `objective` names its code
    bounds: Sequence[Sequence[float]]  # low and high: one pair for all dimensions, or one for each
    optimum: float | None = 0.0  # if it is known
    dimensions: int | None = None  # if they are fixed
    task: str = TASK

    def content(self) -> tuple[Any]:
        return ([self.task, self.built_in, self.bounds, self.optimum, self.dimensions],)


class FunctionSettings(Settings):
    # fmt: off
    dimensions: int = field(30, "variables of a function", least=1, most=100_000)
    bound_handling: str = choice("what becomes of a point beyond a bound", "clip", "reject", "ignore")
    objective: str | None = field(None, "follows from a function's code", component="function", derived=True)
    # fmt: on

    @property
    def evaluations_per_gradient(self) -> int:
        return 2 * self.dimensions + 1


class Minima(NamedTuple):
    """What a function's final measures see."""

    points: Array  # (members, dimensions)
    function: Function


def _peak_ratio(found: Minima) -> float | None:
    if not (known := CLASSIC.get(found.function.built_in or "")) or not known.optima:
        return None
    distances = np.linalg.norm(np.array(known.optima)[:, None] - found.points, axis=2)
    return float(np.mean(distances.min(axis=1) < FOUND_WITHIN * (known.high - known.low)))


PEAK_RATIO = Measure("peak_ratio", "share of the optima that are found", better="higher", final=_peak_ratio)


class FunctionObjective(Objective):
    bounds: tuple[Array, Array]

    def __init__(self, function: Function, settings: FunctionSettings, runs: Sequence[Run]) -> None:
        self._function, self._settings, self._runs = function, settings, runs
        low, high = np.broadcast_to(function.bounds, (settings.dimensions, 2)).T
        self.bounds = low, high
        self._limits = [np.array(ends, settings.precision) for ends in np.squeeze(np.transpose(function.bounds))]
        self._errors = self._errors_of(runs)
        self.traced = ["e_t"] if settings.ensemble_size > 1 else []  # the best member's

    def _errors_of(self, runs: Sequence[Run]) -> Callable[[Array], Array]:
        if (name := self._function.built_in) in bbob.NUMBERS:
            return bbob.errors_of(str(name), self._settings.dimensions, [run.seed for run in runs])
        if name:
            return CLASSIC[name].function
        code = registry.components["function"][str(self._settings.objective)]
        return partial(self._own_errors, partial(code, **own_values(code, self._settings)))

    def _own_errors(self, code: Callable[[Array], Any], candidates: Array) -> Array:
        """One run at a time, so that its rounding cannot depend on its batch."""
        found = [code(read_only(points)) for points in candidates]
        for values in found:
            if np.shape(values) != candidates.shape[1:2] or np.asarray(values).dtype.kind not in "biuf":
                place = getattr(getattr(code, "func", code), "__code__", None)
                raise SwarmsweepError(
                    f"{self._settings.objective}{f' (line {place.co_firstlineno})' if place else ''} got the shape "
                    f"{candidates.shape[1:]} and returned {np.shape(values) or type(values).__name__}. It must return "
                    f"one real number for each point, {candidates.shape[1:2]}: reduce with axis=-1."
                )
        return np.array(found, float) - (self._function.optimum or 0)

    def start(self, run: int, source: np.random.Generator, count: int) -> Array:
        return source.uniform(*self.bounds, (count, self._settings.dimensions))

    def _inside(self, candidates: Array) -> Array:
        return candidates.clip(*self._limits) if self._settings.bound_handling == "clip" else candidates

    def evaluate(self, candidates: Array, gradients: Array | None = None) -> Array:
        if self._settings.bound_handling == "clip":  # in place, so that the optimiser goes on from the bound
            candidates = candidates if candidates.flags.writeable else candidates.copy()
            candidates.clip(self._limits[0], self._limits[1], out=candidates)
        errors = self._within_bounds(self._errors, candidates)
        if gradients is not None:
            self._differentiate(candidates, gradients)
        return errors.astype(candidates.dtype, copy=False)

    def _within_bounds(self, errors_of: Callable[[Array], Array], points: Array) -> Array:
        if self._settings.bound_handling != "reject":
            return errors_of(points)
        inside = points.clip(*self._limits)
        return np.where((inside == points).all(axis=-1), errors_of(inside), np.inf)

    def _differentiate(self, candidates: Array, gradients: Array) -> None:
        """By central differences, which are one-sided at a bound."""
        steps = np.diag(DIFFERENCE_STEP * (self.bounds[1] - self.bounds[0]))
        limits = (-np.inf, np.inf) if self._settings.bound_handling == "ignore" else self.bounds
        up, down = ((candidates.clip(*limits)[:, :, None] + sign * steps).clip(*limits) for sign in (1, -1))
        rise = np.subtract(*(self._errors(side.reshape(len(side), -1, side.shape[3])) for side in (up, down)))
        gradients[:] = rise.reshape(gradients.shape) / (up - down).diagonal(axis1=2, axis2=3)

    def trace(self, name: str, best: Array) -> Array:
        errors = self._within_bounds(self._errors, self._inside(best))
        return np.fmin.reduce(errors.reshape(len(best), -1, self._settings.ensemble_size), axis=2)

    def solution(self, run: int, best: Array) -> Solution:
        points = self._inside(best).astype(float)
        errors = np.fmin(self._within_bounds(self._errors_of(self._runs[run : run + 1]), points[None])[0], np.inf)
        measures = final_measures([PEAK_RATIO], Minima(points, self._function), self._settings)
        return Solution({"e_t": errors.min().item(), **measures}, [{"e_t": each} for each in errors.tolist()], {})


class FunctionProblem(Problem):
    data_type, settings_type = Function, FunctionSettings
    data: Function
    settings: FunctionSettings

    def __init__(self, data: Function, settings: FunctionSettings) -> None:
        super().__init__(data, settings)
        self.dimensions = settings.dimensions

    @classmethod
    def defaults(cls, data: Function, given: Mapping[str, Any]) -> dict[str, Any]:
        rate = {"rate": float(f"{np.ptp(data.bounds) / 100:.2g}")} if given.get("algorithm") == "adam" else {}
        return {"precision": "float64", **rate}

    @classmethod
    def expanded(cls, data: Function, given: Mapping[str, Any]) -> Mapping[str, Any]:
        return {**given, "dimensions": data.dimensions} if data.dimensions else given

    def check(self, name: str) -> None:
        if self.settings.stop == "generalisation_loss":
            raise SwarmsweepError(f"{name} has no validation rows, so generalisation_loss cannot stop it.")
        if self.data.built_in in bbob.NUMBERS:
            bbob.library()
            if not 2 <= self.dimensions <= bbob.MAX_DIMENSIONS:
                raise SwarmsweepError(f"{name} needs 2 to {bbob.MAX_DIMENSIONS} dimensions.")

    def objective(self, runs: Sequence[Run], route: str | None) -> FunctionObjective:
        return FunctionObjective(self.data, self.settings, runs)

    def workload(self, timed: bool) -> Workload:
        kind = "classic" if self.data.built_in in CLASSIC else "bbob"
        return Workload(evaluation=NANOSECONDS_PER_VALUE[kind] * self.dimensions)
