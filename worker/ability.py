"""Whether this installation can compute a stored run."""

from swarmsweep.db.claims import Setup
from swarmsweep.trainer.parameters import PARAMETERS
from swarmsweep.trainer.versions import METHOD_VERSION


def obstacle(setup: Setup) -> str | None:
    """Why it cannot, if it cannot."""
    if setup.method_version != METHOD_VERSION:
        return f"they need method version {setup.method_version}, and this swarmsweep has {METHOD_VERSION}"
    for name, value in setup.settings.items():
        if name not in PARAMETERS:
            return f"this swarmsweep does not know the parameter {name}"
        if PARAMETERS[name].choices and value not in PARAMETERS[name].choices:
            return f"this swarmsweep does not know {name} = {value!r}"
    return None
