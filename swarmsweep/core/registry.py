"""Every component that a run can be made of, with the parameters and measures that these bring.

`trainer/__init__.py` adds the built-in components, and `study/plugins.py` those of plug-ins.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from swarmsweep.core.measures import Measure
from swarmsweep.core.parameters import PLUGINS, Parameter, parameters_of


class Plugin(NamedTuple):
    version: str  # when it was loaded
    version_on_disk: Callable[[], str]


class Registry:
    """Components by kind, such as problem, optimiser or measure, and by name."""

    def __init__(self) -> None:
        self.components: dict[str, dict[str, Any]] = defaultdict(dict)
        self.plugins: dict[tuple[str, str], Plugin] = {}
        self.parameters: dict[str, Parameter] = {}
        self.measures: dict[str, Measure] = {}
        self.per_run: set[str] = set()
        self.built_in: dict[str, Parameter | Measure] = {}

    def add(self, kind: str, components: Mapping[str, Any], plugin: Plugin | None = None) -> None:
        self.components[kind] |= components
        self.plugins |= {(kind, name): plugin for name in components if plugin}
        self._derive()

    def remove(self, names: Iterable[str]) -> None:
        """Plug-ins, of any kind."""
        gone = set(names)
        for kind, name in [key for key in self.plugins if key[1] in gone]:
            del self.plugins[kind, name], self.components[kind][name]
        self._derive()

    def _derive(self) -> None:
        self.parameters = {}
        for problem in self.components["problem"].values():
            self._declare(problem.settings_type.parameters)
        self.per_run = {name for name, parameter in self.parameters.items() if parameter.per_run}
        observed = (name for optimiser in self.components["optimiser"].values() for name in optimiser.observes)
        self.measures = {name: Measure(name, traced=True) for name in observed}
        self.measures |= {measure.name: measure for measure in self.components["measure"].values()}
        if not self.plugins:
            self.built_in = self.parameters | self.measures

    def _declare(self, parameters: Iterable[Parameter]) -> None:
        for parameter in (each for each in parameters if each.name not in self.parameters):
            self.parameters[parameter.name] = parameter
            for component in self.components[parameter.component].values() if parameter.component else ():
                self._declare(parameters_of(component))

    def parameter(self, name: str) -> Parameter:
        return PLUGINS if name == PLUGINS.name else self.parameters[name]

    def choices(self, parameter: Parameter) -> tuple[str, ...]:
        if not parameter.component:
            return parameter.choices
        accepts = parameter.accepts or (lambda _: True)
        return tuple(name for name, each in self.components[parameter.component].items() if accepts(each))

    def chosen(self, name: str, value: Any) -> dict[str, Any]:
        """The installed components that this value of a parameter names."""
        if not value or not (kind := self.parameters[name].component):
            return {}
        return {each: self.components[kind][each] for each in value.split(",") if each in self.components[kind]}

    def plugins_in(self, settings: Mapping[str, Any]) -> dict[str, Plugin]:
        """The installed plug-ins that a run with these settings uses, by name."""
        return {
            name: plugin
            for (kind, name), plugin in self.plugins.items()
            for key, parameter in self.parameters.items()
            if parameter.component == kind and name in self.chosen(key, settings.get(key))
        }

    def versions_in(self, settings: Mapping[str, Any]) -> str | None:
        """What the setting `plugins` is for such a run here. `Settings.plugin_versions` reads it back."""
        return ", ".join(f"{name}={each.version}" for name, each in sorted(self.plugins_in(settings).items())) or None


registry = Registry()
