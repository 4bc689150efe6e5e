"""The search of a fixed group of runs: optimiser, objective and recorder, and their saved state."""

import math
from collections.abc import Iterator, Mapping, Sequence, Sized

import numpy as np

from swarmsweep.trainer.arrays import Array
from swarmsweep.trainer.catalogue import OPTIMISERS, traced_by
from swarmsweep.trainer.data import Dataset, Split, network_for
from swarmsweep.trainer.diversity import exact_diversity
from swarmsweep.trainer.inner_kernel import GradientKernel
from swarmsweep.trainer.kernel import Kernel
from swarmsweep.trainer.measures import SQUARED_ERRORS
from swarmsweep.trainer.network import Network
from swarmsweep.trainer.optimiser import Group, Run
from swarmsweep.trainer.outcome import Outcome, describe_model, final_measures
from swarmsweep.trainer.recorder import WINDOW, Recorder
from swarmsweep.trainer.routes import routed
from swarmsweep.trainer.stopping import StopRule


def starting_swarm(network: Network, run: Run, split: Split) -> Array:
    count, start_range = run.settings.get("swarm_size", 1), run.settings.get("start_range")
    return network.starting_positions(run.stream("start"), count, start_range, split.largest_target)


class Search:
    def __init__(self, data: Dataset, runs: Sequence[Run], splits: Sequence[Split], route: str | None) -> None:
        self._settings = shared = runs[0].settings
        self._data, self.splits = data, splits
        self._network = network_for(data, shared, splits[0].train.inputs.shape[1])
        self._routed = routed(self._network, route)  # final measures and predictions take no route
        self.iteration = self._evaluations = 0

        kind = OPTIMISERS[shared["algorithm"]]
        lanes = 1 if kind.makes_ensemble else shared["ensemble_size"]
        self._group = Group(runs, splits[0].train.targets.size).repeated(lanes, "member")
        start = [starting_swarm(self._network, run, splits[row // lanes]) for row, run in enumerate(self._group.runs)]
        self._optimiser = kind(self._group, np.array(start, shared["precision"]))
        self._recorder = Recorder(self._routed, splits, shared, self._optimiser)
        self._stop = StopRule(Group(runs))
        self._kernels: dict[int, Kernel] = {}

    def step(self) -> Mapping[int, int]:
        """One iteration. Return the runs that are now known to be over, each with its last iteration."""
        optimiser, recorder = self._optimiser, self._recorder
        while not optimiser.tell(self._evaluate(optimiser.ask())):
            pass
        recorder.record(self.iteration, optimiser)
        self.iteration += 1
        last = self.iteration == self._settings["iterations"]
        if self.iteration % WINDOW and not last:
            return {}
        window = recorder.close_window(self.iteration)
        ends = dict.fromkeys(range(len(self.splits)), self.iteration) if last else {}
        if self._settings["stop"] != "none":
            e_t, e_v = (
                recorder.traces[name][:, window] if name in recorder.traces else None for name in ("e_t", "e_v")
            )
            assert e_t is not None
            stops = self._stop.first_stops(recorder.objective[:, : e_t.shape[1]], e_t, e_v)
            ends |= {run: window.start + slot + 1 for run, slot in enumerate(stops.tolist()) if slot >= 0}
        return ends

    def _evaluate(self, asked: Array) -> Array:
        """The objective: the training error and any weight decay (eq. 2.6)."""
        runs = len(self.splits)
        candidates = asked if len(asked) == runs else asked.reshape(runs, -1, asked.shape[2])
        count, gradients = candidates.shape[1], None
        if count not in self._kernels:
            kind = GradientKernel if self._optimiser.needs_gradients else Kernel
            patterns = [split.train for split in self.splits]
            self._kernels[count] = kind(self._routed, patterns, count, self._settings["precision"])
        self._evaluations += count
        if isinstance(kernel := self._kernels[count], GradientKernel):
            gradients = np.empty(candidates.shape, candidates.dtype)
            errors = kernel.errors_and_gradients(candidates, gradients)
            self._optimiser.gradients = gradients.reshape(asked.shape)
        else:
            errors = kernel.errors(candidates)
        if decay := self._settings["weight_decay"]:
            weights = candidates[:, :, : self._network.weights]
            errors += decay / 2 * np.vecdot(weights, weights)
            if gradients is not None:
                gradients += decay * candidates
        return errors.reshape(asked.shape[:2])

    def outcome(self, run: int, iterations: int) -> Outcome:
        """Of a run that `step` has just reported as over."""
        split, weights = self.splits[run], self._recorder.recent[run, (iterations - 1) % WINDOW].copy()
        traces = self._recorder.traces_of(run, iterations)
        measures, members = final_measures(self._data, self._network, split, weights)
        measures |= {name: float(traces[name][-1]) for name in traced_by(self._settings) if name in traces}
        if (positions := self._optimiser.positions) is None:
            measures["diversity"] = None
        elif iterations < self.iteration:  # the swarm has moved on since the run's last iteration
            measures["diversity"] = float(traces["diversity"][-1])
        else:
            measures["diversity"] = float(np.mean(list(map(exact_diversity, positions[self._rows(run, positions)]))))
        ends = [
            value
            for name in (*SQUARED_ERRORS, "diversity")
            if name in traces
            for value in (measures[name], traces[name][-1])
        ]
        overflowed = math.inf in ends  # a trace is float32, and overflows before the final measure does
        evaluations = self._evaluations * iterations // self.iteration
        return Outcome(
            measures, overflowed, evaluations, traces, weights, members, describe_model(self._network, split)
        )

    def _rows(self, run: int, rows: Sized) -> slice:
        """A run's rows, where each has as many as it has members or parts."""
        each = len(rows) // len(self.splits)
        return slice(run * each, (run + 1) * each)

    def _arrays(self) -> Iterator[tuple[str, Array]]:
        yield from ((f"optimiser.{name}", values) for name, values in self._optimiser.arrays())
        yield from self._recorder.arrays()
        yield from ((f"stop.{name}", getattr(self._stop, name)) for name in self._stop.state)

    def save(self, run: int) -> dict[str, Array]:
        """All that one run needs to go on elsewhere with the same bits."""
        saved = {"progress": np.array([self.iteration, self._evaluations])}
        for name, values in self._arrays():
            so_far = values[:, : self.iteration] if name.startswith("trace.") else values
            saved[name] = so_far[self._rows(run, values)].copy()
        for purpose, stream in self._group.streams.items():
            saved |= {f"{purpose}.{name}": values for name, values in stream.save(self._rows(run, stream)).items()}
        return saved

    def restore(self, run: int, saved: Mapping[str, Array]) -> None:
        """Take up a saved run. All runs of a search must have been saved at one iteration."""
        self.iteration, self._evaluations = saved["progress"].tolist()
        for name, values in self._arrays():
            so_far = values[:, : self.iteration] if name.startswith("trace.") else values
            so_far[self._rows(run, values)] = saved[name]
        for purpose, stream in self._group.streams.items():
            stream.restore(
                self._rows(run, stream), {name: saved[f"{purpose}.{name}"] for name in ("generators", "unused")}
            )
