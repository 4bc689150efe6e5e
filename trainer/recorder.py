"""The measures of every iteration."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial

import numpy as np

from swarmsweep.trainer.arrays import Array, aligned
from swarmsweep.trainer.catalogue import chosen_parts, traced_by
from swarmsweep.trainer.data import Split
from swarmsweep.trainer.diversity import DiversityTrace
from swarmsweep.trainer.inner_kernel import HiddenKernel
from swarmsweep.trainer.kernel import Kernel
from swarmsweep.trainer.monitors import Snapshot
from swarmsweep.trainer.network import Network
from swarmsweep.trainer.optimiser import Optimiser
from swarmsweep.trainer.parameters import Settings, own_values

WINDOW = 25  # iterations whose best networks are measured in one pass


class Recorder:
    """`traces` holds (R, iterations) in float32 by name, with errors in the targets' own units."""

    def __init__(self, network: Network, splits: Sequence[Split], settings: Settings, optimiser: Optimiser) -> None:
        runs, dtype, self._members = len(splits), settings["precision"], settings["ensemble_size"]
        self._network, self._splits = network, splits
        self._monitors = {
            name: partial(monitor, **own_values(monitor, settings))
            for name, monitor in chosen_parts("measures", settings.get("measures")).items()
        }
        self.recent = aligned((runs, WINDOW, self._members, network.dimensions), dtype)
        self.objective = np.zeros((runs, WINDOW))
        self.previous = np.full(runs, np.nan)  # the objective before this window

        units = np.array([split.error_units for split in splits])
        self._unit = units[:, :1]
        one_scale = network.outputs == 1 or splits[0].codes is not None
        self._weights = None if one_scale else (units / self._unit)[:, None]
        # For one network with no penalty, the objective that the optimiser knows already is e_t.
        self._plain = one_scale and self._members == 1 and not settings["weight_decay"]
        parts = {"e_g": [split.generalisation for split in splits]}
        if len(splits[0].validation.rows):
            parts["e_v"] = [split.validation for split in splits]
        if not self._plain:
            parts["e_t"] = [split.train for split in splits]
        self._kernels = {
            name: Kernel(network, part, WINDOW * self._members, dtype, self._members) for name, part in parts.items()
        }

        swarms = optimiser.positions
        names = ["e_t", *parts, *traced_by(settings), *([] if swarms is None else ["diversity"])]
        self.traces = {name: np.zeros((runs, settings["iterations"]), np.float32) for name in names}
        self._diversity = None if swarms is None else DiversityTrace(swarms, self.traces["diversity"], dtype, WINDOW)

    def arrays(self) -> Iterator[tuple[str, Array]]:
        if self._diversity:
            self._diversity.flush()
        yield from {"recent": self.recent, "objective": self.objective, "previous": self.previous}.items()
        yield from ((f"trace.{name}", values) for name, values in self.traces.items())

    def record(self, index: int, optimiser: Optimiser) -> None:
        """Note an iteration. Its errors follow when its window closes."""
        runs, slot = len(self.recent), index % WINDOW
        weights, errors = optimiser.best()
        self.recent[:, slot] = weights.reshape(runs, self._members, -1)
        self.objective[:, slot] = errors.reshape(runs) if self._members == 1 else errors.reshape(runs, -1).sum(axis=1)
        if self._diversity and optimiser.positions is not None:
            self._diversity.note(index, optimiser.positions)
        for name in optimiser.observes:
            self._note(name, index, getattr(optimiser, name))
        if self._monitors:
            best = self.recent[:, slot]
            swarm = None if optimiser.positions is None else optimiser.positions.reshape(runs, -1, best.shape[2])
            snapshot = Snapshot(index + 1, self._network, best, swarm, lambda: self._inner.hidden_outputs(best))
            for name, monitor in self._monitors.items():
                self.traces[name][:, index] = monitor(snapshot)

    def _note(self, name: str, index: int, values: Array) -> None:
        """An ensemble of independent searches gives a value for each, and the run takes their mean."""
        runs = len(self.recent)
        self.traces[name][:, index] = values if len(values) == runs else values.reshape(runs, -1).mean(axis=1)

    @cached_property
    def _inner(self) -> HiddenKernel:
        patterns = [split.train for split in self._splits]
        return HiddenKernel(self._network, patterns, self._members, self.recent.dtype)

    def close_window(self, end: int) -> slice:
        """Measure the errors of the iterations since the last window, and return which those are."""
        if self._diversity:
            self._diversity.flush()
        count = (end - 1) % WINDOW + 1
        window, objective = slice(end - count, end), self.objective[:, :count]
        candidates = self.recent.reshape(len(self.recent), -1, self.recent.shape[3])
        # One network can round differently in another slot, so an unchanged best keeps its first values.
        changed = objective != np.column_stack([self.previous, objective[:, :-1]])
        source = np.maximum.accumulate(changed * np.arange(1, count + 1), axis=1)
        self.previous[:] = objective[:, -1]
        if self._plain:
            self.traces["e_t"][:, window] = objective * self._unit
        for name, kernel in self._kernels.items():
            values = np.zeros((len(objective), count + 1), np.float32)
            values[:, 0] = self.traces[name][:, window.start - 1]
            if changed.any():
                values[:, 1:] = kernel.errors(candidates, self._weights)[:, :count] * self._unit
            self.traces[name][:, window] = np.take_along_axis(values, source, axis=1)
        return window

    def traces_of(self, run: int, iterations: int) -> dict[str, Array]:
        """Infinity stands for NaN. A trace that is all NaN did not apply, and is left out."""
        own = {name: values[run, :iterations] for name, values in self.traces.items()}
        return {
            name: np.where(np.isnan(values), np.inf, values)
            for name, values in own.items()
            if name not in self._monitors or not np.isnan(values).all()
        }
