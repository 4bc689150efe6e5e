"""A trained network or ensemble, from raw inputs to answers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from swarmsweep.core.arrays import Array
from swarmsweep.trainer.problems.network import answers
from swarmsweep.trainer.problems.network.architecture import Network
from swarmsweep.trainer.problems.network.coding import Coding, Scale, codebook
from swarmsweep.trainer.problems.network.settings import NetworkSettings


@dataclass(frozen=True, eq=False)
class Model:
    """Its fields are plain data, as the database holds them and as a pickled estimator does."""

    settings: Mapping[str, Any]
    description: Mapping[str, Any]  # `Outcome.model`
    weights: Array
    classes: int  # 0 for a regression

    def _scale(self, name: str) -> Scale:
        return Scale(*map(np.array, self.description[name]))

    def _outputs(self, inputs: Array) -> tuple[Array, Scale, Array | None]:
        coding = Coding(self.description["fills"], self.description["levels"])
        scaled, target_scale = self._scale("input_scale").apply(coding.apply(inputs)), self._scale("target_scale")
        codes = target_scale.apply(codebook(self.classes, self._settings.encoding)) if self.classes else None
        return answers.member_outputs(self.network, self.weights, scaled), target_scale, codes

    @property
    def _settings(self) -> NetworkSettings:
        return NetworkSettings.load("classification" if self.classes else "regression", self.settings)

    @property
    def network(self) -> Network:
        inputs, outputs = (len(self._scale(name).factor) for name in ("input_scale", "target_scale"))
        return Network.of(inputs, outputs, self._settings)

    @np.errstate(all="ignore")
    def predict(self, inputs: Array) -> Array:
        """Class indices (samples,), or targets (samples, targets) in their own units."""
        return answers.combined(*self._outputs(inputs))

    @np.errstate(all="ignore")
    def probabilities(self, inputs: Array) -> Array:
        """(samples, classes)."""
        outputs, scale, codes = self._outputs(inputs)
        assert codes is not None
        return answers.probabilities(outputs, scale, codes, self._settings.loss_function.output is not None)
