"""How a parameter is declared. Study files, identities and the SQL views all follow from the declaration."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any


@dataclass(frozen=True)
class Parameter:
    """A value that a study can set and sweep. It becomes a column of `results`.

    Args:
        name: Lower-case letters, digits and underscores.
        kind: int, float, str or bool.
        default: A value, or a function of the settings before this one. Run ids omit it, so it must never change.
        about: A few words for the study template and the report.
        choices: The allowed values of a str.
        least, most: The range of a number. `above_least` and `below_most` exclude an end.
        optional: Whether "none" is allowed.
        per_run: Whether runs that differ in it can be stepped together.

    >>> Parameter("crossover", float, 0.9, "chance of taking a mutant's weight", least=0, most=1).default
    0.9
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
    per_run: bool = False
    only_if: Callable[[Any], bool] | None = None  # whether it applies, given the settings before it
    usually: str = ""  # in words: a default that depends on the data or on other settings
    component: str | None = None  # its value names a component of this kind in the registry
    accepts: Callable[[Any], bool] | None = None  # which components of that kind
    many: bool = False  # it names several, joined by commas so that they fit one column
    sequence: bool = False  # it may be a list of numbers, joined by hyphens
    derived: bool = False  # it follows from other keys, and cannot be set
    none_is_infinite: bool = False  # so that "none" is its largest level

    def default_for(self, settings: Mapping[str, Any]) -> Any:
        return self.default(settings) if callable(self.default) else self.default


PLUGINS = Parameter("plugins", str, None, "the version of each plug-in in use: never set by hand", optional=True)


def when(name: str, *values: Any) -> Callable[[Mapping[str, Any]], bool]:
    return lambda settings: settings.get(name) in values


def takes[F: Callable[..., Any]](*parameters: Parameter) -> Callable[[F], F]:
    """Declare a topology's or a measure's own parameters. The function is called with them as keywords.

    >>> @takes(Parameter("hub", int, 0, least=0))
    ... def star(particles, hub):
    ...     return [range(particles) if i == hub else [i, hub] for i in range(particles)]
    >>> star(3, hub=0)
    [range(0, 3), [1, 0], [2, 0]]
    """

    def declare(function: F) -> F:
        function.parameters = parameters  # type: ignore[attr-defined]
        return function

    return declare


def parameters_of(component: object) -> tuple[Parameter, ...]:
    return getattr(component, "parameters", ())


def own_values(component: object, settings: Mapping[str, Any]) -> dict[str, Any]:
    return {each.name: settings[each.name] for each in parameters_of(component) if each.name in settings}
