"""Whether this installation can compute a stored run."""

from swarmsweep.db.claims import Setup
from swarmsweep.study import plugins
from swarmsweep.trainer.catalogue import PARAMETERS, PLUGINS, plugins_in
from swarmsweep.trainer.versions import METHOD_VERSION


def obstacle(setup: Setup) -> str | None:
    """Why it cannot, if it cannot."""
    if setup.method_version != METHOD_VERSION:
        return f"they need method version {setup.method_version}, and this swarmsweep has {METHOD_VERSION}"
    plugins.load()
    for name, value in setup.settings.items():
        if name not in PARAMETERS and name != PLUGINS.name:
            return _lacking(setup, f"the parameter {name}")
        choices = PARAMETERS.get(name, PLUGINS).choices
        if choices and value and not set(value.split(",") if name == "measures" else [value]) <= set(choices):
            return _lacking(setup, f"{name} = {value!r}")
    if (here := plugins_in(setup.settings)) != (needed := setup.settings.get(PLUGINS.name)):
        return f"they need the plug-in code {needed}, and this installation has {here}"
    return None


def _lacking(setup: Setup, what: str) -> str:
    needed = setup.settings.get(PLUGINS.name)
    return f"this installation does not know {what}" + (f" (they use the plug-ins {needed})" if needed else "")
