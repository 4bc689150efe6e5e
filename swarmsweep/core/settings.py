"""A run's settings: typed, frozen, and flat, so that they can be hashed and stored."""

from annotationlib import get_annotations
from collections.abc import ItemsView, Iterable, Iterator, Mapping
from functools import partial
from types import NoneType
from typing import Any, ClassVar, Self, get_args

from swarmsweep.core.errors import SwarmsweepError, suggest
from swarmsweep.core.parameters import PLUGINS, Parameter, parameters_of, when
from swarmsweep.core.registry import registry

MAX_ITERATIONS = 10_000_000


def field(default: Any, about: str, **options: Any) -> Any:
    """Declare a parameter in the body of a settings class. Its name and type are those of the attribute."""
    return partial(Parameter, default=default, about=about, **options)


def choice(about: str, *choices: str, **options: Any) -> Any:
    """A field whose default is its first choice."""
    return field(choices[0], about, choices=choices, **options)


def _attribute(parameter: Parameter) -> property:
    name = parameter.name
    return property(lambda self: self._values[name] if name in self._values else parameter.default_for(self))


class _Fields(Mapping[str, Any]):
    """Turns each `field` into a parameter and a read-only attribute.

    As a mapping it holds the parameters that apply, those of optimisers and plug-ins too. The attribute of a parameter
    that does not apply gives its default.
    """

    parameters: ClassVar[tuple[Parameter, ...]] = ()
    task: str  # which problem they are for
    _values: dict[str, Any]

    def __init_subclass__(cls) -> None:
        for name, annotation in get_annotations(cls).items():
            types = get_args(annotation) or [annotation]
            parameter = getattr(cls, name)(name, types[0], optional=NoneType in types)
            cls.parameters = (*cls.parameters, parameter)
            setattr(cls, name, _attribute(parameter))

    def __init__(self, task: str, values: Mapping[str, Any]) -> None:
        vars(self).update(task=task, _values=dict(values))

    @classmethod
    def resolve(cls, task: str, given: Mapping[str, Any]) -> Self:
        """Every parameter that applies, with its given value or its default."""
        (settings := cls(task, {}))._fill(cls.parameters, given)
        return settings

    @classmethod
    def load(cls, task: str, stored: Mapping[str, Any]) -> Self:
        """Stored settings, with defaults for the parameters that were added since."""
        return cls.resolve(task, stored).replace(**stored)

    def replace(self, /, **changes: Any) -> Self:
        return type(self)(self.task, self._values | changes)

    def _fill(self, parameters: Iterable[Parameter], given: Mapping[str, Any]) -> None:
        values = self._values
        for parameter in parameters:
            name = parameter.name
            if name not in values and (parameter.only_if is None or parameter.only_if(self)):
                value = values[name] = given[name] if name in given else parameter.default_for(self)
                if value and registry.parameters[name].component:
                    for component in registry.chosen(name, value).values():
                        self._fill(parameters_of(component), given)

    def __getitem__(self, name: str) -> Any:
        """A parameter that does not apply is a missing key, which `get` allows. A misspelt one is an error."""
        if name not in self._values and name not in registry.parameters and name != PLUGINS.name:
            raise SwarmsweepError(f"There is no parameter {name!r}. {suggest(name, registry.parameters)}")
        return self._values[name]

    def __contains__(self, name: object) -> bool:
        return name in self._values

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def items(self) -> ItemsView[str, Any]:
        return self._values.items()

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("settings are frozen: use replace()")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.task!r}, {self._values!r})"


class Settings(_Fields):
    """The parameters of the training loop. Each problem adds its own in a subclass."""

    # fmt: off
    algorithm: str = field("pso", "the optimiser", component="optimiser")
    evaluations: int = field(50_000, "the budget, in values of a function or passes over the training rows",
                             least=1, most=1e12)
    iterations: int = field(None, "the budget, in place of evaluations", least=1, most=MAX_ITERATIONS,
                            usually="from evaluations")
    ensemble_size: int = field(1, "networks that answer together", least=1, most=1000)
    stop: str = choice("a rule that may end a run early", "none", "generalisation_loss", "stagnation", "target_error")
    stop_loss: float = field(5.0, "generalisation_loss stops once e_v is this many per cent above its lowest",
                             least=0, only_if=when("stop", "generalisation_loss"), per_run=True)
    patience: int = field(lambda settings: 100 if settings.stop == "stagnation" else 1,
                          "iterations in a row for which the stopping rule must hold", least=1, most=1e7,
                          only_if=when("stop", "generalisation_loss", "stagnation"), per_run=True, usually="100")
    target_error: float = field(0.01, "target_error stops once e_t is this low", least=0, most=1e30,
                                only_if=when("stop", "target_error"), per_run=True)
    generator: str = choice("source of random numbers", "sfc64", "mt19937")
    precision: str = choice("float type of the search", "float32", "float64", usually="float32; float64 on functions")
    measures: str | None = field(None, "optional measures and traces, as a list", component="measure", many=True,
                                 accepts=lambda measure: measure.optional or measure.on_request)
    # fmt: on

    @property
    def swarm_size(self) -> int:
        """1 for an optimiser without a population."""
        return self._values.get("swarm_size", 1)

    @property
    def evaluations_per_gradient(self) -> int:
        return 1

    @property
    def fold_count(self) -> int:
        """Replicates for each seed."""
        return self._values.get("folds") or 1

    @property
    def plugin_versions(self) -> dict[str, str]:
        return dict(each.split("=") for each in self._values.get(PLUGINS.name, "").split(", ") if each)

    @property
    def shape(self) -> tuple[tuple[str, Any], ...]:
        """What runs on one data set must share to be stepped together."""
        return tuple(sorted([item for item in self._values.items() if item[0] not in registry.per_run]))
