"""A trained network or ensemble, from raw inputs to answers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from swarmsweep.trainer import answers
from swarmsweep.trainer.arrays import Array
from swarmsweep.trainer.coding import Coding, Scale, codebook
from swarmsweep.trainer.network import Network
from swarmsweep.trainer.parameters import Settings


@dataclass(frozen=True, eq=False)
class Model:
    settings: Settings
    description: Mapping[str, Any]  # `Outcome.model`
    weights: Array
    classes: int  # 0 for a regression

    def _scale(self, name: str) -> Scale:
        return Scale(*map(np.array, self.description[name]))

    @np.errstate(all="ignore")
    def predict(self, inputs: Array) -> Array:
        """Class indices (patterns,), or targets (patterns, targets) in their own units."""
        coding = Coding(self.description["fills"], self.description["levels"])
        scaled, target_scale = (self._scale("input_scale").apply(coding.apply(inputs)), self._scale("target_scale"))
        network = Network.of(scaled.shape[1], len(target_scale.factor), self.settings)
        outputs = answers.member_outputs(network, self.weights, scaled)
        if self.classes:
            return answers.majority(outputs, target_scale.apply(codebook(self.classes, self.settings["encoding"])))
        return target_scale.undo(outputs.mean(axis=0))
