"""The loss and the errors of networks, for a group of runs."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from swarmsweep.core.arrays import Array, read_only
from swarmsweep.trainer.outcome import Solution, final_measures
from swarmsweep.trainer.problem import Objective
from swarmsweep.trainer.problems.network import answers
from swarmsweep.trainer.problems.network.data import Split, network_for
from swarmsweep.trainer.problems.network.dataset import Dataset
from swarmsweep.trainer.problems.network.fit import Fit
from swarmsweep.trainer.problems.network.inner_kernel import GradientKernel, HiddenKernel
from swarmsweep.trainer.problems.network.kernel import Kernel
from swarmsweep.trainer.problems.network.losses import SQUARED_ERROR
from swarmsweep.trainer.problems.network.measures import ERROR_RATE, HALVES, MEASURES, OF_EACH_MEMBER, Snapshot
from swarmsweep.trainer.problems.network.routes import routed
from swarmsweep.trainer.problems.network.settings import NetworkSettings
from swarmsweep.trainer.recorder import WINDOW, chosen_measures


class NetworkObjective(Objective):
    def __init__(self, data: Dataset, settings: NetworkSettings, splits: Sequence[Split], route: str | None) -> None:
        self._data, self._settings, self._splits, self._decay = data, settings, splits, settings.weight_decay
        self._network = network_for(data, settings, splits[0].train.inputs.shape[1])
        self._routed = routed(self._network, route)  # final measures and predictions take no route
        self._loss, self._penalty = settings.loss_function.bound(settings), settings.penalty_function
        self._train, self.terms = [split.train for split in splits], self._loss.terms(*splits[0].train.targets.shape)
        self._kernels: dict[int, Kernel] = {}  # by the number of candidates

        units, members = np.array([split.error_units for split in splits]), settings.ensemble_size
        self.e_t_factor = units[:, :1]
        one_scale = self._network.outputs == 1 or bool(data.classes)
        self._output_weights = None if one_scale else (units / self.e_t_factor)[:, None]
        parts = {"e_g": [split.generalisation for split in splits], "e_v": [split.validation for split in splits]}
        if not (one_scale and members == 1 and self._loss is SQUARED_ERROR) or self._decay or self._penalty:
            parts["e_t"] = self._train  # otherwise the objective already is e_t, but for its unit
        self._tracers = {
            name: Kernel(self._routed, part, WINDOW * members, settings.precision, members)
            for name, part in parts.items()
            if len(part[0].rows)
        }
        self.traced = list(self._tracers)
        if data.classes and "e_g" in self.traced and ERROR_RATE in chosen_measures(settings):
            self.traced.append(ERROR_RATE.name)

    def start(self, run: int, source: np.random.Generator, count: int) -> Array:
        largest_target = self._splits[run].largest_target
        return self._network.starting_positions(source, count, self._settings.start_range, largest_target)

    def evaluate(self, candidates: Array, gradients: Array | None = None) -> Array:
        """The loss on the training samples, plus any weight decay (van Wyk 2014, eq. 2.6)."""
        if (kernel := self._kernels.get(count := candidates.shape[1])) is None:
            kind, settings = Kernel if gradients is None else GradientKernel, self._settings
            kernel = kind(self._routed, self._train, count, settings.precision, loss=self._loss)
            self._kernels[count] = kernel
        if gradients is None:
            errors = kernel.errors(candidates)
        else:
            assert isinstance(kernel, GradientKernel)
            errors = kernel.errors_and_gradients(candidates, gradients)
        if self._decay:
            weights = candidates[:, :, : self._network.weights]
            errors += self._decay / 2 * np.vecdot(weights, weights)
            if gradients is not None:
                gradients += self._decay * candidates
        if self._penalty:
            own = slice(self._network.weights)
            self._penalty.add(
                read_only(candidates[..., own]), errors, None if gradients is None else gradients[..., own]
            )
        return errors

    def trace(self, name: str, best: Array) -> Array:
        if name == ERROR_RATE.name:
            return np.array(list(map(self._error_rates, self._tracers["e_g"].outputs(best), self._splits, strict=True)))
        return self._tracers[name].errors(best, self._output_weights) * self.e_t_factor

    def _error_rates(self, outputs: Array, split: Split) -> Array:
        """Of outputs (iterations * members, K, samples)."""
        assert split.codes is not None
        members, actual = self._settings.ensemble_size, self._data.targets[split.generalisation.rows, 0]
        outputs = outputs.mT.reshape(-1, members, len(actual), outputs.shape[1]).swapaxes(0, 1)
        named = answers.majority(outputs.reshape(members, -1, outputs.shape[3]), split.codes)
        return (named.reshape(-1, len(actual)) != actual).mean(axis=1)

    @cached_property
    def _hidden(self) -> HiddenKernel:
        return HiddenKernel(self._routed, self._train, self._settings.ensemble_size, self._settings.precision)

    def snapshot(self, iteration: int, best: Array, positions: Array | None) -> Snapshot:
        return Snapshot(iteration, best, positions, self._routed, lambda: self._hidden.hidden_outputs(best))

    def solution(self, run: int, best: Array) -> Solution:
        settings, split = self._settings, self._splits[run]
        fit = Fit.of(self._data, self._network, split, read_only(best))
        wanted = [*(each for each in MEASURES if not each.optional), *HALVES, *chosen_measures(settings)]
        measures = final_measures(wanted, fit, settings)
        members = [{each.name: measures[each.name] for each in OF_EACH_MEMBER}]
        if len(best) > 1:
            members = [final_measures(OF_EACH_MEMBER, fit.member(index), settings) for index in range(len(best))]
        scales = {name: [part.tolist() for part in getattr(split, name)] for name in ("input_scale", "target_scale")}
        return Solution(measures, members, {"layers": self._network.sizes, **split.coding._asdict(), **scales})
