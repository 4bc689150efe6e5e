"""How a parameter is declared. Study files, identities and the SQL views all follow from the declaration."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeVar

Settings = Mapping[str, Any]
"""The resolved parameters of a run. One that does not apply is absent."""

Condition = Callable[[Settings], bool]
F = TypeVar("F", bound=Callable[..., Any])

MOST_ITERATIONS = 10_000_000


@dataclass(frozen=True)
class Parameter:
    """A parameter's type (int, float, str or bool), default and range.

    A default is part of every stored run's identity, so it never changes once released. It may be a function
    of the parameters before it. None means "none" if `optional`, and else that the study supplies the value.
    """

    name: str
    kind: type
    default: Any
    about: str = ""
    _: KW_ONLY
    choices: tuple[str, ...] = ()
    least: float = -1e6
    most: float = 1e6
    above_least: bool = False
    below_most: bool = False
    optional: bool = False
    only_if: Condition | None = None  # sees "task" and the parameters before this one
    per_run: bool = False  # runs that differ only in such parameters can be stepped together

    def default_for(self, settings: Settings) -> Any:
        return self.default(settings) if callable(self.default) else self.default


def choice(name: str, about: str, *choices: str, only_if: Condition | None = None) -> Parameter:
    """The first choice is the default."""
    return Parameter(name, str, choices[0], about, choices=choices, only_if=only_if)


def when(name: str, *values: Any) -> Condition:
    return lambda settings: settings.get(name) in values


def takes(*parameters: Parameter) -> Callable[[F], F]:
    """Declare a topology's or a measure's own parameters. It is called with them as keywords."""

    def declare(function: F) -> F:
        function.parameters = parameters  # type: ignore[attr-defined]
        return function

    return declare


def parameters_of(component: object) -> tuple[Parameter, ...]:
    return tuple(getattr(component, "parameters", ()))


def own_values(component: object, settings: Settings) -> dict[str, Any]:
    return {each.name: settings[each.name] for each in parameters_of(component) if each.name in settings}
