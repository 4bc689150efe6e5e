"""Write the docs' tables of parameters and measures from their declarations."""

import re
from pathlib import Path

from swarmsweep.core.parameters import Parameter, parameters_of
from swarmsweep.core.registry import registry
from swarmsweep.core.settings import Settings
from swarmsweep.trainer import OPTIMISERS
from swarmsweep.trainer.problems.function.problem import FunctionSettings
from swarmsweep.trainer.problems.network.settings import NetworkSettings

DOCS = Path(__file__).parents[1] / "docs"


def _owners(parameter: Parameter) -> str:
    for kind, words in ((Settings, ""), (NetworkSettings, "networks"), (FunctionSettings, "functions")):
        if parameter in kind.parameters:
            return words
    components = OPTIMISERS | registry.components["topology"]
    names = [name for name, each in components.items() if parameter in parameters_of(each)]
    swarms = [name for name in OPTIMISERS if "pso" in name]
    shown = [f"`{name}`" for name in names if not (name in swarms and set(swarms) <= set(names))]
    return ", ".join(["swarms"] * (len(shown) < len(names)) + shown)


def _sentence(text: str) -> str:
    return text if re.match(r"\w*[_\d]|\w[:,]", text) else text[0].upper() + text[1:]


def parameters() -> list[list[str]]:
    rows = [["parameter", "default", "only for", "meaning"]]
    for each in registry.built_in.values():
        if isinstance(each, Parameter) and not each.derived:
            plain = f"{each.default:g}" if isinstance(each.default, int | float) else f"`{each.default or 'none'}`"
            choices = ", ".join(f"`{name}`" for name in registry.choices(each))
            meaning = _sentence(each.about) + f": {choices}" * bool(choices)
            rows.append([f"`{each.name}`", each.usually or plain, _owners(each), f"{meaning}."])
    return rows


def measures() -> list[list[str]]:
    rows = [["measure", "meaning", "better", "held out", "traced"]]
    for each in registry.components["measure"].values():
        traced = "if in `measures`" if each.optional or each.on_request else "yes" * each.traced
        rows.append([f"`{each.name}`", _sentence(each.label), each.better, "yes" * each.held_out, traced])
    return rows


def pages() -> dict[Path, str]:
    """As they should be. A table is found by its first two column names."""
    found = {}
    for page, (header, *rows) in ((DOCS / "study-file.md", parameters()), (DOCS / "method.md", measures())):
        table = "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))
        before, after = re.split(rf"(?m)^\| {header[0]} \| {header[1]} \|.*\n(?:\|.*\n)+", page.read_text())
        found[page] = before + table + after
    return found


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
