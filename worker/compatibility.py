"""Whether this installation can compute a stored run."""

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.core.parameters import PLUGINS
from swarmsweep.core.registry import registry
from swarmsweep.core.versions import METHOD_VERSION
from swarmsweep.db.setups import Setup
from swarmsweep.study import own_code, plugins
from swarmsweep.study.identity import setup_id


def incompatibility(setup: Setup) -> str | None:
    """Why it cannot, if it cannot."""
    if setup.method_version != METHOD_VERSION:
        return f"they need method version {setup.method_version}, and this swarmsweep has {METHOD_VERSION}"
    plugins.load()
    settings, needed = setup.settings, setup.settings.get(PLUGINS.name)
    try:
        if lacking := own_code.provide(settings):
            return lacking
    except SwarmsweepError as error:
        return f"their code cannot be loaded here: {error}"
    if unknown := _unknown_value(setup) or _unknown_parameter(setup):
        return f"this installation does not know {unknown}" + f" (they use the plug-ins {needed})" * bool(needed)
    if (here := registry.versions_in(settings)) != needed:
        return f"they need the plug-in code {needed}, and this installation has {here}"
    return None


def _unknown_value(setup: Setup) -> str | None:
    for name, value in setup.settings.items():
        parameter = registry.parameters.get(name, PLUGINS)
        choices = registry.choices(parameter)
        if choices and value and not set(value.split(",") if parameter.many else [value]) <= set(choices):
            return f"{name} = {value!r}"
    return None


def _unknown_parameter(setup: Setup) -> str | None:
    """A later release's parameter does no harm at its default, and the id shows that: it leaves defaults out."""
    if not (unknown := setup.settings.keys() - {*registry.parameters, PLUGINS.name}):
        return None
    known = {  # PostgreSQL gives 1e20 back as a whole number
        name: value and registry.parameter(name).kind(value)
        for name, value in setup.settings.items()
        if name not in unknown
    }
    if setup_id(setup.dataset_id, type(setup.settings)(setup.settings.task, known)) == setup.id:
        return None
    return f"the parameter {' or '.join(sorted(unknown))}"
