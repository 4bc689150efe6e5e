"""A fixed group of runs in mid-search: optimiser, objective, recorder and stopping rule."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from swarmsweep.core.arrays import Array, rows_of
from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.trainer.diversity import exact_diversity
from swarmsweep.trainer.optimiser import Group, Run, evaluations_per_iteration, optimiser_of
from swarmsweep.trainer.outcome import Outcome
from swarmsweep.trainer.problem import Objective
from swarmsweep.trainer.recorder import WINDOW, Recorder
from swarmsweep.trainer.stopping import StopRule


class Search:
    def __init__(self, objective: Objective, runs: Sequence[Run]) -> None:
        settings, kind = runs[0].settings, optimiser_of(runs[0].settings)
        self.size, self.iteration, self.evaluations = len(runs), 0, 0
        self._objective, self._iterations, self._stops = objective, settings.iterations, settings.stop != "none"

        searches = 1 if kind.makes_ensemble else settings.ensemble_size
        group = Group(runs, objective.terms, objective.bounds).repeated(searches, "member")
        start = [
            objective.start(row // searches, run.stream("start"), settings.swarm_size)
            for row, run in enumerate(group.runs)
        ]
        self._optimiser, self.streams = kind(group, np.array(start, settings.precision)), group.streams
        self._start = np.array(start, settings.precision) if kind.needs_gradients else None
        self._cost = settings.evaluations_per_gradient if kind.needs_gradients else 1
        self._declared, self._searches = evaluations_per_iteration(settings), searches
        self._recorder = Recorder(objective, runs, start[0].shape[1], self._optimiser)
        self._stop = StopRule(Group(runs))

    def step(self) -> Mapping[int, int]:
        """One iteration. Return the runs that are now known to be over, each with its last iteration."""
        optimiser, recorder = self._optimiser, self._recorder
        while not (done := optimiser.tell(self._evaluate(optimiser.ask()))):
            if done is None:
                raise SwarmsweepError(
                    f"{type(optimiser).__name__}.tell must return True once the iteration is complete."
                )
            self._check_spending(self.iteration + 1)
        recorder.record(self.iteration, optimiser)
        self.iteration += 1
        self._check_spending(self.iteration)
        last = self.iteration == self._iterations
        if self.iteration % WINDOW and not last:
            return {}
        window = recorder.close_window(self.iteration)
        ends = dict.fromkeys(range(self.size), self.iteration) if last else {}
        if self._stops:
            traces = {name: values[:, window] for name, values in recorder.traces.items()}
            stops = self._stop.first_stops(recorder.objective[:, : window.stop - window.start], traces)
            ends |= {run: window.start + slot + 1 for run, slot in enumerate(stops.tolist()) if slot >= 0}
        return ends

    def _check_spending(self, iterations: int) -> None:
        if self.evaluations > (iterations + 1) * self._declared:  # a start may cost one iteration more
            raise SwarmsweepError(
                f"{type(self._optimiser).__name__} would overspend its budget: it asked for {self.evaluations} "
                f"evaluations in {iterations} iterations, and declares {self._declared} for each. Have `tell` return "
                "True sooner, or override the class method `evaluations_per_iteration`."
            )

    def _evaluate(self, asked: Array) -> Array:
        if np.ndim(asked) != 3 or len(asked) != self.size * self._searches or not asked.size:
            raise SwarmsweepError(
                f"{type(self._optimiser).__name__}.ask must return an array (runs, candidates, dimensions), "
                f"and returned {np.shape(asked) or type(asked).__name__}."
            )
        candidates = asked if len(asked) == self.size else asked.reshape(self.size, -1, asked.shape[2])
        self.evaluations += candidates.shape[1] * self._cost
        gradients = None
        if self._optimiser.needs_gradients:
            gradients = np.empty(candidates.shape, candidates.dtype)
            self._optimiser.gradients = gradients.reshape(asked.shape)
        self._errors = self._objective.evaluate(candidates, gradients)
        return self._errors.reshape(asked.shape[:2])

    @cached_property
    def _errors_at_start(self) -> Array:
        assert self._start is not None
        start = self._start.reshape(self.size, -1, self._start.shape[2])
        return self._objective.evaluate(start, np.empty_like(start)).reshape(self.size, self._searches, -1).min(axis=2)

    def _diverged(self, run: int) -> bool:
        """Whether a search has no finite candidate left, or a descent stands above its start. Its best hides both."""
        lowest = np.fmin.reduce(self._errors[run].reshape(self._searches, -1), axis=1)
        return not (np.isfinite(lowest) if self._start is None else lowest <= self._errors_at_start[run]).all()

    def outcome(self, run: int, iterations: int) -> Outcome:
        """Of a run that `step` has just reported as over."""
        weights = self._recorder.recent[run, (iterations - 1) % WINDOW].copy()
        traces, solution = self._recorder.traces_of(run, iterations), self._objective.solution(run, weights)
        measures = {"diversity": None, **{name: float(trace[-1]) for name, trace in traces.items()}} | solution.measures
        # After an early stop the swarm has moved on, and only the trace knows its diversity.
        if (positions := self._optimiser.positions) is not None and iterations == self.iteration:
            swarms = positions[rows_of(run, self.size, positions)]
            measures["diversity"] = float(np.mean(list(map(exact_diversity, swarms))))
        # A trace is float32, and overflows before the final measure does.
        watched = traces.keys() & {"e_t", *self._objective.traced, "diversity"}
        overflowed = any(math.inf in (measures[name], traces[name][-1]) for name in watched)
        overflowed = overflowed or self._diverged(run)
        evaluations = self.evaluations * iterations // self.iteration
        return Outcome(measures, overflowed, evaluations, traces, weights, solution.members, solution.model)

    def arrays(self) -> Iterator[tuple[str, Array]]:
        """All that has changed so far, but for the counters and the random streams."""
        yield from ((f"optimiser.{name}", values) for name, values in self._optimiser.arrays())
        yield from self._recorder.arrays(self.iteration)
        yield from ((f"stop.{name}", getattr(self._stop, name)) for name in self._stop.state)
