"""The commented study file that `init` writes."""

import json
from importlib.resources import files

from swarmsweep import trainer  # noqa: F401  (it registers the parameters)
from swarmsweep.core.registry import registry
from swarmsweep.core.validation import label

# For the parameters whose default is not a plain value.
_EXAMPLES = {"iterations": 2000, "hidden": 10, "output_activation": "sigmoid", "patience": 100, "split": "shuffled"}


def template(name: str) -> str:
    text = (files("swarmsweep.study") / "template.toml").read_text("utf-8")
    lines = [text.replace('"NAME"', json.dumps(label(name, "the file's name"), ensure_ascii=False))]
    for parameter in (each for each in registry.parameters.values() if not each.derived):
        value = _EXAMPLES.get(parameter.name, parameter.default)
        remark = f". Default: {parameter.usually}" * bool(parameter.usually)
        choices = f": {', '.join(names)}" if (names := registry.choices(parameter)) else ""
        setting = f"{parameter.name} = {json.dumps('none' if value is None else value)}"
        lines.append(f"# {setting:<28} # {parameter.about}{choices}{remark}\n")
    return "".join(lines)
