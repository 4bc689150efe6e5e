"""The contract between the training loop and an optimiser."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from swarmsweep.trainer.arrays import Array
from swarmsweep.trainer.parameters import Parameter, Settings
from swarmsweep.trainer.streams import Uniforms, generator

SWARM_SIZE = Parameter("swarm_size", int, 25, "particles", least=1, most=100_000)


class Run(NamedTuple):
    settings: Settings
    seed: int
    lane: str = ""  # tells apart the random streams of a run's members or parts

    def stream(self, purpose: str) -> np.random.Generator:
        return generator(self.seed, purpose + self.lane, self.settings["generator"])


@dataclass
class Group:
    """The runs that an optimiser steps together. They differ only in seed and per-run parameters."""

    runs: Sequence[Run]
    terms: int = 1  # in the mean that the error is: training patterns times outputs
    streams: dict[str, Uniforms] = field(default_factory=dict)

    def shared(self, name: str) -> Any:
        return self.runs[0].settings.get(name)

    def each(self, name: str, otherwise: Array | float = np.inf) -> Array:
        """A parameter as (runs,) in the search's float type, with `otherwise` where it is "none"."""
        values = np.array([run.settings.get(name) for run in self.runs], float)
        return np.where(np.isnan(values), otherwise, values).astype(self.shared("precision"))

    def uniforms(self, purpose: str, shape: tuple[int, ...]) -> Uniforms:
        """A random stream of the runs' own, which checkpoints save. Each needs a purpose of its own."""
        if purpose in self.streams:
            raise ValueError(f"there is already a stream for {purpose!r}")
        # Configurations are paired by seed, so a sweep's runs draw the same numbers.
        sources = {(run.seed, run.lane): run.stream(purpose) for run in self.runs}
        of_runs = [sources[run.seed, run.lane] for run in self.runs]
        self.streams[purpose] = Uniforms(of_runs, shape, self.shared("precision"))
        return self.streams[purpose]

    def repeated(self, times: int, word: str) -> "Group":
        """Each run `times` in a row, on streams of their own. The first keeps the run's."""
        lanes = ["", *(f"/{word}{number}" for number in range(1, times))]
        return replace(self, runs=[run._replace(lane=run.lane + lane) for run in self.runs for lane in lanes])


class Optimiser(ABC):
    """Ask and tell over explicit state, for R runs at once. The loop owns evaluation and measurement.

    - One run's numbers never depend on the others in its group.
    - All randomness comes from `Group.uniforms`.
    - All that changes lives in the arrays (run axis first) or inner optimisers that `state` names: a
      checkpoint is those.
    """

    state: ClassVar[tuple[str, ...]]
    parameters: ClassVar[tuple[Parameter, ...]] = (SWARM_SIZE,)
    defaults: ClassVar[Mapping[str, Any]] = {}  # its own, for parameters that it shares
    needs_gradients: ClassVar[bool] = False
    makes_ensemble: ClassVar[bool] = False  # else an ensemble is that many independent searches
    observes: ClassVar[tuple[str, ...]] = ()  # attributes of shape (R,), to be traced
    shared_microseconds: ClassVar[float] = 25  # the interpreter's time per iteration, which a group shares

    positions: Array | None = None  # (R, particles, dimensions): where diversity is measured
    gradients: Array  # with `needs_gradients`, the loop sets it before `tell`, in the candidates' shape

    @abstractmethod
    def __init__(self, group: Group, start: Array) -> None:
        """`start` holds the starting positions, (R, swarm_size or 1, dimensions)."""

    @abstractmethod
    def ask(self) -> Array:
        """The candidates to evaluate next, (R, any number, dimensions)."""

    @abstractmethod
    def tell(self, errors: Array) -> bool:
        """Take their errors, which may be NaN. Return False to be asked again within this iteration."""

    @abstractmethod
    def best(self) -> tuple[Array, Array]:
        """Each run's best weights so far, (R, dimensions), and their errors, (R,).

        With `makes_ensemble`: (R, members, dimensions) and (R, members).
        """

    @classmethod
    def evaluations_per_iteration(cls, settings: Settings) -> int:
        return int(settings.get("swarm_size", 1))

    @classmethod
    def working_bytes(cls, settings: Settings) -> int:
        """A run's memory for arrays that are not shaped like its positions, if that can be large."""
        return 0

    @classmethod
    def objection(cls, settings: Settings) -> str | None:
        """Why these values cannot work together, if they cannot."""
        return None

    def arrays(self) -> Iterator[tuple[str, Array]]:
        for name in self.state:
            if isinstance(part := getattr(self, name), Optimiser):
                yield from ((f"{name}.{inner}", values) for inner, values in part.arrays())
            else:
                yield name, part
