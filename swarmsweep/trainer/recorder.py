"""The measures of every iteration."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from swarmsweep.core.arrays import Array, aligned, read_only
from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.core.measures import Measure
from swarmsweep.core.parameters import own_values
from swarmsweep.core.registry import registry
from swarmsweep.core.settings import Settings
from swarmsweep.trainer.diversity import DiversityTrace
from swarmsweep.trainer.optimiser import Optimiser, Run
from swarmsweep.trainer.problem import Objective

WINDOW = 25  # iterations whose best candidates are measured in one pass


def chosen_measures(settings: Settings) -> list[Measure]:
    return list(registry.chosen("measures", settings.measures).values())


class Recorder:
    """`traces` holds (R, iterations) in float32 by name."""

    def __init__(self, objective: Objective, runs: Sequence[Run], dimensions: int, optimiser: Optimiser) -> None:
        settings, dtype = runs[0].settings, runs[0].settings.precision
        self._source, self._members = objective, settings.ensemble_size
        self._optional = {
            measure.name: partial(measure.each_iteration, **own_values(measure, settings))
            for measure in chosen_measures(settings)
            if measure.each_iteration
        }
        self.recent = aligned((len(runs), WINDOW, self._members, dimensions), dtype)
        self.objective = np.zeros((len(runs), WINDOW))
        self.previous = np.full(len(runs), np.nan)  # the objective before this window

        swarms = optimiser.positions
        names = [
            "e_t",
            *objective.traced,
            *optimiser.observes,
            *self._optional,
            *([] if swarms is None else ["diversity"]),
        ]
        self.traces = {name: np.zeros((len(runs), settings.iterations), np.float32) for name in names}
        self._diversity = None if swarms is None else DiversityTrace(swarms, self.traces["diversity"], dtype, WINDOW)

    def arrays(self, iterations: int) -> Iterator[tuple[str, Array]]:
        if self._diversity:
            self._diversity.flush()
        yield from {"recent": self.recent, "objective": self.objective, "previous": self.previous}.items()
        yield from ((f"trace.{name}", values[:, :iterations]) for name, values in self.traces.items())

    def record(self, index: int, optimiser: Optimiser) -> None:
        """Note an iteration. Its errors follow when its window closes."""
        runs, slot = len(self.recent), index % WINDOW
        weights, errors = optimiser.best()
        if np.size(errors) != runs * self._members or np.size(weights) != self.recent[:, slot].size:
            raise SwarmsweepError(
                f"{type(optimiser).__name__}.best must return weights (runs, dimensions) and then errors (runs,), "
                f"and returned {np.shape(weights)} and {np.shape(errors)}."
            )
        self.recent[:, slot] = weights.reshape(runs, self._members, -1)
        self.objective[:, slot] = errors.reshape(runs) if self._members == 1 else errors.reshape(runs, -1).sum(axis=1)
        if self._diversity and optimiser.positions is not None:
            self._diversity.note(index, optimiser.positions)
        for name in optimiser.observes:  # an ensemble of independent searches has a value for each
            values = getattr(optimiser, name)
            self.traces[name][:, index] = values if len(values) == runs else values.reshape(runs, -1).mean(axis=1)
        if self._optional:
            best = self.recent[:, slot]
            swarm = None if optimiser.positions is None else optimiser.positions.reshape(runs, -1, best.shape[2])
            snapshot = self._source.snapshot(index + 1, read_only(best), None if swarm is None else read_only(swarm))
            for name, measure in self._optional.items():
                if (values := measure(snapshot)) is None or np.size(values) != runs:
                    raise SwarmsweepError(f"The measure {name} must return one number per run: reduce the other axes.")
                self.traces[name][:, index] = np.ravel(values)

    def close_window(self, end: int) -> slice:
        """Measure the errors of the iterations since the last window, and return which those are."""
        if self._diversity:
            self._diversity.flush()
        count = (end - 1) % WINDOW + 1
        window, objective = slice(end - count, end), self.objective[:, :count]
        candidates = self.recent.reshape(len(self.recent), -1, self.recent.shape[3])
        # One candidate can round differently in another slot, so an unchanged best keeps its first values.
        changed = objective != np.column_stack([self.previous, objective[:, :-1]])
        source = np.maximum.accumulate(changed * np.arange(1, count + 1), axis=1)
        self.previous[:] = objective[:, -1]
        if "e_t" not in self._source.traced:
            self.traces["e_t"][:, window] = objective * self._source.e_t_factor
        for name in self._source.traced:
            values = np.zeros((len(objective), count + 1), np.float32)
            values[:, 0] = self.traces[name][:, window.start - 1]
            if changed.any():
                values[:, 1:] = self._source.trace(name, candidates)[:, :count]
            self.traces[name][:, window] = np.take_along_axis(values, source, axis=1)
        return window

    def traces_of(self, run: int, iterations: int) -> dict[str, Array]:
        """Infinity on the bad side stands for NaN. A trace that is all NaN did not apply, and is left out."""
        own = {name: values[run, :iterations] for name, values in self.traces.items()}
        return {
            name: np.where(np.isnan(values), registry.measures[name].sign * np.inf, values)
            for name, values in own.items()
            if name not in self._optional or not np.isnan(values).all()
        }
