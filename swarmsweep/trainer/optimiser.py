"""The contract between the training loop and an optimiser."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from swarmsweep.core.arrays import Array
from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.core.parameters import Parameter
from swarmsweep.core.registry import registry
from swarmsweep.core.settings import Settings
from swarmsweep.trainer.streams import Uniforms, generator

SWARM_SIZE = Parameter("swarm_size", int, 25, "particles, or individuals in a generation", least=1, most=100_000)


class Run(NamedTuple):
    settings: Settings
    seed: int
    fold: int = 0
    substream: str = ""  # tells apart the random streams of a run's members or parts

    @property
    def replicate(self) -> tuple[int, int]:
        return self.seed, self.fold

    def stream(self, purpose: str) -> np.random.Generator:
        fold = f"/fold{self.fold}" if self.fold else ""
        return generator(self.seed, purpose + self.substream + fold, self.settings.generator)


@dataclass
class Group:
    """The runs that an optimiser steps together. They differ only in their replicate and per-run parameters.

    >>> group = Group([Run(Settings.resolve("example", {"c1": c1}), seed=0) for c1 in (1.0, 2.0)])
    >>> group.each("c1").tolist(), group.shared("swarm_size"), group.uniforms("coins", (4,)).draw().shape
    ([1.0, 2.0], 25, (2, 4))
    """

    runs: Sequence[Run]
    terms: int = 1  # in the mean that the error is: training samples times outputs
    bounds: tuple[Array, Array] | None = None  # of a function: the lowest and highest of each dimension
    streams: dict[str, Uniforms] = field(default_factory=dict)

    @property
    def settings(self) -> Settings:
        return self.runs[0].settings

    def shared(self, name: str) -> Any:
        """A parameter that is the same for all runs; None if it does not apply."""
        if name in registry.per_run and len({run.settings.get(name) for run in self.runs}) > 1:
            raise SwarmsweepError(f"{name} differs between the runs of a group: read it with `group.each`.")
        return self.settings.get(name)

    def each(self, name: str, otherwise: Array | float = np.inf) -> Array:
        """A parameter as (runs,) in the search's float type, with `otherwise` where it is "none"."""
        values = np.array([run.settings.get(name) for run in self.runs], float)
        return np.where(np.isnan(values), otherwise, values).astype(self.settings.precision)

    def uniforms(self, purpose: str, shape: tuple[int, ...]) -> Uniforms:
        """A random stream that checkpoints save, whose `draw()` gives (runs, *shape). Each needs its own purpose."""
        if purpose in self.streams:
            raise ValueError(f"there is already a stream for {purpose!r}")
        # Configurations are paired by seed, so a sweep's runs draw the same numbers.
        sources = {(run.replicate, run.substream): run.stream(purpose) for run in self.runs}
        of_runs = [sources[run.replicate, run.substream] for run in self.runs]
        cheap = self.bounds is not None  # a function can cost less than its random numbers
        self.streams[purpose] = Uniforms(of_runs, shape, self.settings.precision, short=cheap)
        return self.streams[purpose]

    def repeated(self, times: int, word: str) -> Group:
        """Each run `times` in a row, on streams of their own. The first keeps the run's."""
        ends = ["", *(f"/{word}{number}" for number in range(1, times))]
        return replace(self, runs=[run._replace(substream=run.substream + end) for run in self.runs for end in ends])


class Optimiser(ABC):
    """Ask and tell over explicit state, for R runs at once. The loop owns evaluation and measurement.

    - One run's numbers never depend on the others in its group.
    - All randomness comes from `Group.uniforms`.
    - All that changes lives in the arrays (run axis first) or inner optimisers that `state` names: a
      checkpoint is those. With `state = None` there are no checkpoints, and an interrupted run starts again.

    >>> class RandomSearch(Optimiser):
    ...     state, parameters = ("weights", "errors"), ()
    ...     def __init__(self, group, start):
    ...         self.weights, self.errors = start[:, 0], np.full(len(start), np.inf)
    ...         self.noise = group.uniforms("noise", start.shape[1:])
    ...     def ask(self):
    ...         self.trials = self.weights[:, None] + self.noise.draw() - 0.5
    ...         return self.trials
    ...     def tell(self, errors):
    ...         better = errors[:, 0] < self.errors
    ...         self.weights[better], self.errors[better] = self.trials[better, 0], errors[better, 0]
    ...         return True
    ...     def best(self):
    ...         return self.weights, self.errors
    """

    state: ClassVar[tuple[str, ...] | None] = None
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
        return settings.swarm_size

    @classmethod
    def working_bytes(cls, settings: Settings) -> int:
        """A run's memory for arrays that are not shaped like its positions, if that can be large."""
        return 0

    @classmethod
    def objection(cls, settings: Settings) -> str | None:
        """Why these values cannot work together, if they cannot."""
        return None

    def arrays(self) -> Iterator[tuple[str, Array]]:
        for name in self.state or ():
            if isinstance(part := getattr(self, name), Optimiser):
                yield from ((f"{name}.{inner}", values) for inner, values in part.arrays())
            else:
                yield name, part


def optimiser_of(settings: Settings) -> type[Optimiser]:
    return registry.components["optimiser"][settings.algorithm]


def evaluations_per_iteration(settings: Settings) -> int:
    kind = optimiser_of(settings)
    each = settings.evaluations_per_gradient if kind.needs_gradients else 1
    return each * kind.evaluations_per_iteration(settings) * (1 if kind.makes_ensemble else settings.ensemble_size)
