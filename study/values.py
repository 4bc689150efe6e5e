"""Checks on single values from a study file. `where` names the place in the file, for the message."""

import json
import math
from collections.abc import Collection
from typing import Any

from swarmsweep.study.errors import SwarmsweepError, suggest
from swarmsweep.trainer.catalogue import PARAMETERS
from swarmsweep.trainer.parameters import Parameter

LONGEST_NAME = 100
LONGEST_QUOTE = 60


def shown(value: Any) -> str:
    """A value much as the study file spells it."""
    text = json.dumps(value, default=str, ensure_ascii=False, skipkeys=True)
    return text if len(text) <= LONGEST_QUOTE else text[:LONGEST_QUOTE] + "..."


def known_name(name: Any, known: Collection[str], what: str, where: str) -> str:
    """`name` as it is spelt in `known`, whatever its letter case and word separators."""
    if isinstance(name, str):
        if name in known:
            return name
        for candidate in known:
            if _plain(candidate) == _plain(name):
                return candidate
    raise SwarmsweepError(f"{where}: unknown {what} {shown(name)}. {suggest(str(name), known)}")


def _plain(name: str) -> str:
    return name.strip().lower().replace("-", "_").replace(" ", "_")


def table(value: Any, where: str, known: Collection[str] | None = None, what: str = "key") -> dict[str, Any]:
    """A TOML table, with its keys spelt as in `known`."""
    if not isinstance(value, dict):
        raise SwarmsweepError(f"{where} must be a table, not {shown(value)}.")
    if known is None:
        return value
    keys = distinct([known_name(key, known, what, where) for key in value], where)
    return dict(zip(keys, value.values(), strict=True))


def filled_list(value: Any, where: str) -> list[Any]:
    if not isinstance(value, list):
        raise SwarmsweepError(f"{where} must be a list, such as [{shown(value)}].")
    if not value:
        raise SwarmsweepError(f"{where} is empty, so the study would have no runs.")
    return value


def distinct(values: list[Any], where: str) -> list[Any]:
    seen = set()
    for value in values:
        if value in seen:
            raise SwarmsweepError(f"{where} holds {shown(value)} twice.")
        seen.add(value)
    return values


def label(value: Any, where: str) -> str:
    """A name that the user chose."""
    if not (isinstance(value, str) and value.strip() and value.isprintable() and len(value) <= LONGEST_NAME):
        raise SwarmsweepError(f"{where} must be text of 1 to {LONGEST_NAME} printable characters, not {shown(value)}.")
    return value.strip()


def checked(parameter: Parameter, value: Any, where: str) -> Any:
    """`value` in the parameter's own type, so that 1 equals 1.0."""
    if parameter.optional and (value is None or (isinstance(value, str) and _plain(value) == "none")):
        return None
    if parameter.name == "measures":  # several names, kept as one text so that they fit a column
        names = value if isinstance(value, list) else value.split(",") if isinstance(value, str) else [value]
        return ",".join(sorted({known_name(name, parameter.choices, "measure", where) for name in names})) or None
    if parameter.choices:
        return known_name(value, parameter.choices, "value", where)
    if parameter.kind is str:
        return label(value, where)
    if parameter.kind is bool:
        if not isinstance(value, bool):
            raise SwarmsweepError(f"{where} must be true or false, not {shown(value)}.")
        return value
    if not _in_range(parameter, value):
        raise SwarmsweepError(f"{where} must be {allowed(parameter)}, not {shown(value)}.")
    return parameter.kind(value) + 0  # -0.0 + 0 is 0.0


def _in_range(parameter: Parameter, value: Any) -> bool:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return False
    return (
        (value > parameter.least if parameter.above_least else value >= parameter.least)
        and (value < parameter.most if parameter.below_most else value <= parameter.most)
        and (parameter.kind is float or value == math.floor(value))
    )


def allowed(parameter: Parameter) -> str:
    if parameter.choices:
        return ", ".join(parameter.choices)
    kind = "a whole number" if parameter.kind is int else "a number"
    low = f"{'above' if parameter.above_least else 'at least'} {parameter.least:,.12g}"
    high = f"{'below' if parameter.below_most else 'at most'} {parameter.most:,.13g}"
    return f"{kind}, {low} and {high}" + (', or "none"' if parameter.optional else "")


def parameter_table(value: Any, where: str) -> dict[str, Any]:
    """A table of parameters with one value each."""
    given = table(value, where, PARAMETERS, "parameter")
    if "evaluations" in given and "iterations" in given:
        raise SwarmsweepError(f"{where} sets both evaluations and iterations: give one of them.")
    for name, each in given.items():
        if isinstance(each, list) and name != "measures":
            layers = " For several hidden layers, set hidden_layers." * (name == "hidden")
            raise SwarmsweepError(f"{where}.{name} takes one value. To sweep a list, put it under [grid].{layers}")
    return {name: checked(PARAMETERS[name], each, f"{where}.{name}") for name, each in given.items()}
