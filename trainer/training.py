"""The one training loop."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from swarmsweep.trainer.arrays import Array
from swarmsweep.trainer.cost import group_size
from swarmsweep.trainer.data import Dataset, Split, network_for
from swarmsweep.trainer.gcpso import Gcpso
from swarmsweep.trainer.kernel import Kernel
from swarmsweep.trainer.network import Network
from swarmsweep.trainer.optimiser import Group, Optimiser, Run
from swarmsweep.trainer.outcome import Outcome, describe_model, final_measures
from swarmsweep.trainer.parameters import shape_of
from swarmsweep.trainer.pso import Pso
from swarmsweep.trainer.recorder import Recorder
from swarmsweep.trainer.streams import generator

OPTIMISERS: dict[str, type[Optimiser]] = {"pso": Pso, "gcpso": Gcpso}

UFUNC_BUFFER = 1024  # numpy copies broadcast rows shorter than its buffer: worth it only for short ones


def starting_swarm(network: Network, run: Run, split: Split) -> Array:
    source = generator(run.seed, "start", run.settings["generator"])
    return network.starting_positions(source, run.settings["swarm_size"], split.largest_target)


class Training:
    """Runs of one shape, stepped together. Bits repeat only under one BLAS thread, which the caller sets."""

    def __init__(self, data: Dataset, runs: Sequence[Run]) -> None:
        shared = runs[0].settings
        self.iteration = 0
        self.iterations: int = shared["iterations"]
        self._evaluations = 0
        self._data = data
        self._network = network_for(data, shared)
        self._splits = [Split(data, shared, run.seed) for run in runs]
        start = np.array(
            [starting_swarm(self._network, *each) for each in zip(runs, self._splits, strict=True)],
            shared["precision"],
        )
        self._group = Group(runs)
        self._optimiser = OPTIMISERS[shared["algorithm"]](self._group, start)
        self._recorder = Recorder(self._network, self._splits, start, self.iterations)
        self._kernels: dict[int, Kernel] = {}

    def advance(self, pause: Callable[[], bool] = lambda: False) -> bool:
        """Iterate to the end and return True, or return False after an iteration at which `pause` holds."""
        with np.errstate(all="ignore"):  # an overflowing swarm is a result
            np.setbufsize(UFUNC_BUFFER)  # until the errstate ends
            while self.iteration < self.iterations:
                while not self._optimiser.tell(self._evaluate(self._optimiser.ask())):
                    pass
                self._recorder.record(self.iteration, self._optimiser)
                self.iteration += 1
                if pause():
                    break
        return self.iteration == self.iterations

    def _evaluate(self, candidates: Array) -> Array:
        count = candidates.shape[1]
        if count not in self._kernels:
            patterns = [split.train for split in self._splits]
            self._kernels[count] = Kernel(self._network, patterns, count, candidates.dtype)
        self._evaluations += count
        return self._kernels[count].errors(candidates)

    @np.errstate(all="ignore")
    def outcomes(self) -> list[Outcome]:
        bests, _ = self._optimiser.best()
        outcomes = []
        for run, split in enumerate(self._splits):
            positions = self._optimiser.positions[run]
            measures = final_measures(self._data, self._network, split, bests[run], positions)
            outcomes.append(
                Outcome(
                    measures,
                    overflowed=math.inf in (measures["diversity"], measures["e_t"], measures["e_g"]),
                    evaluations=self._evaluations,
                    traces=self._recorder.traces(run),
                    weights=bests[run : run + 1],
                    model=describe_model(self._network, split),
                )
            )
        return outcomes

    def _state(self) -> Iterator[tuple[str, Array]]:
        for prefix, part in (("optimiser", self._optimiser), ("recorder", self._recorder)):
            for name in part.state:
                yield f"{prefix}.{name}", getattr(part, name)

    def save(self, run: int) -> dict[str, Array]:
        """All that one run needs to go on elsewhere with the same bits."""
        saved = {"progress": np.array([self.iteration, self._evaluations])}
        saved |= {name: np.array(values[run]) for name, values in self._state()}
        for purpose, stream in self._group.streams.items():
            saved |= {f"{purpose}.{name}": values.copy() for name, values in stream.save(run).items()}
        return saved

    def restore(self, run: int, saved: Mapping[str, Array]) -> None:
        """Take up a saved run. All runs of this training must have been saved at one iteration."""
        self.iteration, self._evaluations = saved["progress"].tolist()
        for name, values in self._state():
            values[run] = saved[name]
        for purpose, stream in self._group.streams.items():
            stream.restore(run, {name: saved[f"{purpose}.{name}"] for name in ("generator", "unused")})


def groups(data: Dataset, runs: Sequence[Run]) -> Iterator[list[int]]:
    """The indices of `runs`, in the groups that are best stepped together."""
    by_shape: dict[object, list[int]] = {}
    for index, run in enumerate(runs):
        by_shape.setdefault(shape_of(run.settings), []).append(index)
    for indices in by_shape.values():
        parts = math.ceil(len(indices) / group_size(data, runs[indices[0]].settings))
        yield from (part.tolist() for part in np.array_split(indices, parts))


def train(data: Dataset, runs: Sequence[Run]) -> list[Outcome]:
    """Train any runs on one data set to their end. Outcomes come in the order of `runs`."""
    outcomes: dict[int, Outcome] = {}
    for indices in groups(data, runs):
        training = Training(data, [runs[index] for index in indices])
        training.advance()
        outcomes.update(zip(indices, training.outcomes(), strict=True))
    return [outcomes[index] for index in range(len(runs))]
