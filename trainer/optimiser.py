"""The contract between the training loop and an optimiser."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np

from swarmsweep.trainer.arrays import Array
from swarmsweep.trainer.parameters import Settings
from swarmsweep.trainer.streams import Uniforms, generator


class Run(NamedTuple):
    settings: Settings
    seed: int


@dataclass
class Group:
    """The runs that an optimiser steps together. They differ only in seed and per-run parameters."""

    runs: Sequence[Run]
    streams: dict[str, Uniforms] = field(default_factory=dict)

    def shared(self, name: str) -> Any:
        return self.runs[0].settings.get(name)

    def each(self, name: str) -> Array:
        """A per-run parameter as (runs,) in the search's float type, with infinity for "none"."""
        values = [run.settings[name] for run in self.runs]
        return np.array([np.inf if value is None else value for value in values], self.shared("precision"))

    def uniforms(self, purpose: str, shape: tuple[int, ...]) -> Uniforms:
        """A random stream of the runs' own, which checkpoints save."""
        sources = [generator(run.seed, purpose, self.shared("generator")) for run in self.runs]
        self.streams[purpose] = Uniforms(sources, shape, self.shared("precision"))
        return self.streams[purpose]


class Optimiser(ABC):
    """Ask and tell over explicit state, for R runs at once. The loop owns evaluation and measurement.

    - One run's numbers never depend on the others in its group.
    - All randomness comes from `Group.uniforms`.
    - All that changes lives in the arrays that `state` names, run axis first: a checkpoint is those.
    """

    state: ClassVar[tuple[str, ...]]
    positions: Array  # (R, particles, dimensions): where diversity is measured

    @abstractmethod
    def __init__(self, group: Group, start: Array) -> None:
        """`start` holds the starting positions, (R, swarm_size, dimensions)."""

    @abstractmethod
    def ask(self) -> Array:
        """The candidates to evaluate next, (R, any number, dimensions)."""

    @abstractmethod
    def tell(self, errors: Array) -> bool:
        """Take their errors, which may be NaN. Return False to be asked again within this iteration."""

    @abstractmethod
    def best(self) -> tuple[Array, Array]:
        """Each run's best weights so far, (R, dimensions), and their errors, (R,)."""
