"""Training a network: a data set, a splitter, an architecture and a loss."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.trainer.optimiser import Run, evaluations_per_iteration, optimiser_of
from swarmsweep.trainer.problem import Problem, Workload
from swarmsweep.trainer.problems.network.data import Dataset, Split, categories_in_training, network_for, split_sizes
from swarmsweep.trainer.problems.network.objective import NetworkObjective
from swarmsweep.trainer.problems.network.routes import route_for
from swarmsweep.trainer.problems.network.settings import NetworkSettings
from swarmsweep.trainer.problems.network.speed import REFERENCE, kernel_speed
from swarmsweep.trainer.problems.network.tiling import MIN_BLOCK_BYTES

DEFAULT_HIDDEN = 10
VALIDATION_FOR_STOPPING = 0.2
BYTES_PER_BLOCK = 500  # of the calls that are planned for it
GRADIENT_FACTOR = 3  # on the time of a forward pass
NANOSECONDS_PER_DATA_VALUE = 25  # to split, scale and lay out, and for the final measures


class NetworkProblem(Problem):
    data_type, settings_type = Dataset, NetworkSettings
    data: Dataset
    settings: NetworkSettings

    def __init__(self, data: Dataset, settings: NetworkSettings) -> None:
        super().__init__(data, settings)
        self.network, self._rows = network_for(data, settings), len(data.inputs)
        self.dimensions = self.network.dimensions
        self._splits: dict[tuple[int, int], Split] = {}

    @classmethod
    def defaults(cls, data: Dataset, given: Mapping[str, Any]) -> dict[str, Any]:
        return {
            "hidden": DEFAULT_HIDDEN,
            "split": "ordered" if data.task == "series" else "shuffled",
            "validation_fraction": VALIDATION_FOR_STOPPING if given.get("stop") == "generalisation_loss" else 0.0,
        }

    def objective(self, runs: Sequence[Run], route: str | None) -> NetworkObjective:
        self._splits = {
            replicate: self._splits.get(replicate) or Split(self.data, self.settings, *replicate)
            for replicate in {run.replicate for run in runs}
        }
        return NetworkObjective(self.data, self.settings, [self._splits[run.replicate] for run in runs], route)

    def check(self, name: str) -> None:
        settings, network = self.settings, self.network
        train, validation, generalisation = split_sizes(self._rows, settings)
        validates = settings.validation_fraction or settings.stop == "generalisation_loss"
        if not train or not generalisation or (validates and not validation):
            raise SwarmsweepError(
                f"train_fraction = {settings.train_fraction:g} and validation_fraction = "
                f"{settings.validation_fraction:g} leave a part of {name} empty: of its {self._rows} patterns, "
                f"{train} would train, {validation} validate and {generalisation} measure generalisation."
            )
        if optimiser_of(settings).needs_gradients and not (network.hidden.derivative and network.output.derivative):
            lacking = settings.output_activation if network.hidden.derivative else settings.activation
            raise SwarmsweepError(f"{settings.algorithm} needs gradients, which {lacking} units do not give.")

    def group_key(self, run: Run) -> int:
        return categories_in_training(self.data, self.settings, *run.replicate)

    def route(self, wanted: str | None = None) -> str | None:
        return route_for(self.data, self.settings, wanted)

    def workload(self, timed: bool) -> Workload:
        settings, network, members = self.settings, self.network, self.settings.ensemble_size
        speed = kernel_speed(settings.activation, settings.precision, self.route()) if timed else REFERENCE
        units = 2 * network.outputs + (0 if network.hidden.linear else sum(network.sizes[1:-1]))
        weights = network.outputs * network.sizes[0] if network.hidden.linear else network.weights
        per_sample, train = speed.unit * units + speed.weight * weights, split_sizes(self._rows, settings)[0]
        return Workload(
            evaluation=per_sample * train * (GRADIENT_FACTOR if optimiser_of(settings).needs_gradients else 1),
            tracing=per_sample * members * (self._rows - (train if members == 1 else 0)),
            setup=NANOSECONDS_PER_DATA_VALUE * self.data.inputs.size,
            values_per_candidate=network.outputs * min(self._rows, 1024),
            values_per_run=self._rows * network.sizes[0],
        )

    def extra_bytes(self) -> dict[str, int]:
        settings, members = self.settings, self.settings.ensemble_size
        answers = self._rows * max(self.network.outputs, len(self.data.classes))
        hidden = self._rows * sum(self.network.sizes[1:-1]) * np.dtype(settings.precision).itemsize
        blocks = evaluations_per_iteration(settings) * hidden // MIN_BLOCK_BYTES
        return {
            "the answers, which grow with rows, classes and ensemble_size": 8 * answers * (3 * members + 3),
            "the forward pass, which grows with rows, hidden and swarm_size": BYTES_PER_BLOCK * blocks,
            "measures, which see every hidden unit on every row": 4 * members * hidden if settings.measures else 0,
        }
