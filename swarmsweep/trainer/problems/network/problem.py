"""Training a network: a data set, a split, an architecture and a loss."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.trainer.optimiser import Run, evaluations_per_iteration, optimiser_of
from swarmsweep.trainer.problem import Problem, Workload
from swarmsweep.trainer.problems.network.data import Split, network_for, split_shape
from swarmsweep.trainer.problems.network.dataset import Dataset
from swarmsweep.trainer.problems.network.losses import CROSS_ENTROPY
from swarmsweep.trainer.problems.network.objective import NetworkObjective
from swarmsweep.trainer.problems.network.routes import route_for
from swarmsweep.trainer.problems.network.settings import MAX_LAYERS, NetworkSettings
from swarmsweep.trainer.problems.network.speed import REFERENCE, kernel_speed
from swarmsweep.trainer.problems.network.splits import split_sizes, training_rows, units_of
from swarmsweep.trainer.problems.network.tiling import MIN_BLOCK_BYTES

DEFAULT_HIDDEN = 10
EARLY_STOPPING = {"validation_fraction": 0.2, "patience": 100}  # a swarm's first bests are luck, and so is their e_v
USUAL_RATE = 0.001
BYTES_PER_BLOCK = 500  # of the calls that are planned for it
GRADIENT_FACTOR = 3  # on the time of a forward pass
NANOSECONDS_PER_DATA_VALUE = 25  # to split, scale and lay out, and for the final measures


def _stable_rate(data: Dataset, given: Mapping[str, Any]) -> float:
    """The gradient is a sum, so its curvature grows with the rows and a unit's inputs. A sigmoid's slope damps it."""
    activation, inputs, hidden = given.get("activation", "sigmoid"), data.coded_inputs, given["hidden"]
    squared = given.get("loss", "squared_error") == "squared_error"
    output = given.get("output_activation", "sigmoid" if activation == "relu" else activation) if squared else "sigmoid"
    curvature = (hidden + 4 + inputs / 8) / 12 if activation == "sigmoid" else hidden + inputs
    limit = (1 if output != "sigmoid" else 8 if squared else 2) / (len(data.inputs) * curvature)
    return min(USUAL_RATE, float(f"{limit:.0e}"))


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
        split = (
            "ordered" if data.task == "series" else "stratified" if data.classes and given.get("folds") else "shuffled"
        )
        defaults: dict[str, Any] = {"hidden": DEFAULT_HIDDEN, "split": split}
        if data.test_rows:
            defaults["train_fraction"] = 1.0
        if given.get("stop") == "generalisation_loss":
            defaults |= EARLY_STOPPING
        if given.get("algorithm") == "backprop":
            defaults["rate"] = _stable_rate(data, defaults | dict(given))
        return defaults

    @classmethod
    def expanded(cls, data: Dataset, given: Mapping[str, Any]) -> Mapping[str, Any]:
        if not isinstance(widths := given.get("hidden"), str):
            return given
        layers = list(map(int, widths.split("-")))
        if len(layers) > MAX_LAYERS:
            raise SwarmsweepError(f"hidden lists {len(layers)} layers; the limit is {MAX_LAYERS}.")
        if given.get("hidden_layers", len(layers)) != len(layers):
            raise SwarmsweepError(f"hidden lists {len(layers)} layers, but hidden_layers is {given['hidden_layers']}.")
        own = widths if len(set(layers)) > 1 else None
        return {**given, "hidden": layers[0], "hidden_layers": len(layers), "hidden_widths": own}

    def objective(self, runs: Sequence[Run], route: str | None) -> NetworkObjective:
        self._splits = {
            replicate: self._splits.get(replicate) or Split(self.data, self.settings, *replicate)
            for replicate in {run.replicate for run in runs}
        }
        return NetworkObjective(self.data, self.settings, [self._splits[run.replicate] for run in runs], route)

    def check(self, name: str) -> None:
        settings, network = self.settings, self.network
        self._check_split(name)
        if network.hidden.expand_inputs and len(settings.layers) > 1:
            raise SwarmsweepError(f"{settings.activation} units make one hidden layer only.")
        if settings.loss_function is CROSS_ENTROPY:
            if not self.data.classes:
                raise SwarmsweepError(f"cross_entropy needs classes, and {name} has none. Set it under [per_dataset].")
            if settings.encoding != "one_hot" or network.hidden.adaptive:
                raise SwarmsweepError("cross_entropy needs encoding = one_hot, and cannot train adaptive units.")
        slopes = {
            f"{settings.activation} units": network.hidden.derivative,
            f"{settings.output_activation} units": network.output.derivative or settings.loss_function.output,
            f"the loss {settings.loss}": settings.loss_function.differentiable,
            f"the penalty {settings.penalty}": not (penalty := settings.penalty_function) or penalty.derivative,
        }
        lacking = [what for what, given in slopes.items() if not given]
        if optimiser_of(settings).needs_gradients and (lacking or not network.hidden.derivative):
            raise SwarmsweepError(f"{settings.algorithm} needs gradients, which {[*lacking, *slopes][0]} cannot give.")

    def _check_split(self, name: str) -> None:
        data, settings = self.data, self.settings
        if data.test_rows and (settings.folds or settings.train_fraction < 1):
            raise SwarmsweepError(f"{name} has a test file, so neither folds nor train_fraction can split it.")
        validates = settings.validation_fraction or settings.stop == "generalisation_loss"
        for fold in (0, settings.fold_count - 1):
            train, validation, generalisation = sizes = split_sizes(data, settings, fold)
            if not train or (validates and not validation) or not (generalisation or settings.train_fraction == 1):
                share = (
                    f"folds = {settings.folds}" if settings.folds else f"train_fraction = {settings.train_fraction:g}"
                )
                units = "rows" if units_of(data, settings) is None else "groups of rows"
                raise SwarmsweepError(
                    f"{share} and validation_fraction = {settings.validation_fraction:g} leave a part of {name} "
                    f"empty: of its {sum(sizes)} {units}, {train} would train, {validation} validate and "
                    f"{generalisation} measure generalisation."
                )

    def group_key(self, run: Run) -> tuple[int, ...]:
        return split_shape(self.data, self.settings, *run.replicate)

    def route(self, wanted: str | None = None) -> str | None:
        return route_for(self.data, self.settings, wanted)

    def workload(self, timed: bool) -> Workload:
        settings, network, members = self.settings, self.network, self.settings.ensemble_size
        speed = kernel_speed(settings.activation, settings.precision, self.route()) if timed else REFERENCE
        units = 2 * network.outputs + (0 if network.hidden.linear else sum(network.sizes[1:-1]))
        weights = network.outputs * network.sizes[0] if network.hidden.linear else network.weights
        per_sample, train = speed.unit * units + speed.weight * weights, training_rows(self.data, settings)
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
