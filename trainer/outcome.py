"""What a finished run leaves: final measures in float64, traces, and its networks."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from swarmsweep.trainer import answers
from swarmsweep.trainer.arrays import Array
from swarmsweep.trainer.data import Dataset, Patterns, Split
from swarmsweep.trainer.measures import MEMBER_MEASURES
from swarmsweep.trainer.network import Network

Measures = dict[str, float | None]  # None where a measure does not apply; never NaN


@dataclass(frozen=True, eq=False)
class Outcome:
    measures: Measures
    overflowed: bool
    evaluations: int
    traces: dict[str, Array]
    weights: Array  # (members, dimensions)
    members: list[Measures]  # each one's own errors
    model: dict[str, Any]  # the coding and scaling: with the settings and `weights`, all that prediction needs

    def differences(self, other: "Outcome") -> list[str]:
        """Where the two are not the same to the bit."""
        found = [
            f"{name}, {self.measures.get(name)!r} against {other.measures.get(name)!r}"
            for name in self.measures | other.measures
            if self.measures.get(name) != other.measures.get(name)
        ]
        for name in self.traces | other.traces:
            ours, theirs = (each.traces.get(name, np.zeros(0)) for each in (self, other))
            shared = min(len(ours), len(theirs))
            unequal = np.flatnonzero(ours[:shared] != theirs[:shared])
            if len(unequal) or len(ours) != len(theirs):
                found.append(f"the {name} trace, from iteration {(unequal[0] if len(unequal) else shared) + 1}")
        if self.weights.tobytes() != other.weights.tobytes() or self.members != other.members:
            found.append("the networks")
        return found


def _number(value: Any) -> float:
    return math.inf if math.isnan(value) else float(value)


class _Trial:
    """The members' outputs on some patterns."""

    def __init__(self, data: Dataset, network: Network, split: Split, weights: Array, patterns: Patterns) -> None:
        self._split, self._targets, self._truth = split, patterns.targets, data.targets[patterns.rows, 0]
        self._outputs = answers.member_outputs(network, weights, patterns.inputs)

    def errors(self, members: slice = slice(None)) -> tuple[float, float | None]:
        """The squared error of these members' mean, and the share that their vote misclassifies."""
        outputs, codes = self._outputs[members], self._split.codes
        error = _number(np.mean(np.square((outputs.mean(axis=0) - self._targets) / self._split.target_scale.factor)))
        return error, None if codes is None else float(np.mean(answers.majority(outputs, codes) != self._truth))

    def disagreement(self) -> float:
        """The share of pairs of members that name different classes or, for numbers, their variance."""
        if self._split.codes is None:
            return _number(np.mean(self._outputs.var(axis=0) * self._split.error_units))
        votes, count = answers.votes(self._outputs, self._split.codes), len(self._outputs)
        return float(1 - (votes * (votes - 1)).sum(axis=1).mean() / (count * (count - 1)))


def final_measures(data: Dataset, network: Network, split: Split, weights: Array) -> tuple[Measures, list[Measures]]:
    """The ensemble's measures, and each member's."""
    train, held_out = (_Trial(data, network, split, weights, part) for part in (split.train, split.generalisation))

    def errors(members: slice) -> Measures:
        (e_t, train_rate), (e_g, rate) = train.errors(members), held_out.errors(members)
        return dict(zip(MEMBER_MEASURES, (e_t, e_g, rate, train_rate), strict=True))

    whole = errors(slice(None))
    members = [errors(slice(m, m + 1)) for m in range(len(weights))] if len(weights) > 1 else [dict(whole)]
    rho_f = np.float64(whole["e_g"]) / np.float64(whole["e_t"])
    validation = len(split.validation.rows) and _Trial(data, network, split, weights, split.validation)
    whole["rho_f"] = None if np.isnan(rho_f) else float(rho_f)
    whole["e_v"] = validation.errors()[0] if validation else None
    if len(weights) > 1:
        whole["disagreement"] = held_out.disagreement()
    return whole, members


def describe_model(network: Network, split: Split) -> dict[str, Any]:
    return {
        "layers": network.sizes,
        **split.coding._asdict(),
        "input_scale": [part.tolist() for part in split.input_scale],
        "target_scale": [part.tolist() for part in split.target_scale],
    }
