"""Checks on single values that users give. `where` names their place, for the message."""

import json
import math
import sys
from collections.abc import Collection
from dataclasses import replace
from functools import cache
from typing import Annotated, Any

import msgspec

from swarmsweep.core.errors import SwarmsweepError, suggest
from swarmsweep.core.parameters import Parameter
from swarmsweep.core.registry import registry

MAX_NAME_LENGTH = 100
MAX_QUOTE_LENGTH = 60

_BOUND_WORDS = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}


def shown(value: Any) -> str:
    """A value much as the study file spells it."""
    text = json.dumps(value, default=str, ensure_ascii=False, skipkeys=True)
    return text if len(text) <= MAX_QUOTE_LENGTH else text[:MAX_QUOTE_LENGTH] + "..."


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
    if not (isinstance(value, str) and value.strip() and value.isprintable() and len(value) <= MAX_NAME_LENGTH):
        raise SwarmsweepError(
            f"{where} must be text of 1 to {MAX_NAME_LENGTH} printable characters, not {shown(value)}."
        )
    return value.strip()


def checked(parameter: Parameter, value: Any, where: str) -> Any:
    """`value` in the parameter's own type, so that 1 equals 1.0."""
    if parameter.derived:
        raise SwarmsweepError(f"{where} cannot be set: it {parameter.about}.")
    if parameter.optional and (value is None or (isinstance(value, str) and _plain(value) == "none")):
        return None
    choices = registry.choices(parameter)
    if parameter.many:
        names = value if isinstance(value, list) else value.split(",") if isinstance(value, str) else [value]
        return ",".join(sorted({known_name(name, choices, str(parameter.component), where) for name in names})) or None
    if choices or parameter.component:
        return known_name(value, choices, "value", where)
    if parameter.kind is str:
        return label(value, where)
    if parameter.sequence and isinstance(value, list) and value:
        numbers = [checked(replace(parameter, sequence=False), each, where) for each in value]
        return numbers[0] if len(numbers) == 1 else "-".join(map(str, numbers))
    try:
        msgspec.convert(value, _constrained(parameter.kind, *_bounds(parameter).items()))
    except msgspec.ValidationError:
        raise SwarmsweepError(f"{where} must be {_allowed(parameter)}, not {shown(value)}.") from None
    return parameter.kind(value + 0)  # -0.0 + 0 is 0.0


def _bounds(parameter: Parameter) -> dict[str, float]:
    return {
        "gt" if parameter.above_least else "ge": parameter.least,
        "lt" if parameter.below_most else "le": parameter.most,
    }


@cache
def _constrained(kind: type, *bounds: tuple[str, Any]) -> Any:
    """A whole number may be written as 8.0."""
    finite = {name: bound for name, bound in bounds if math.isfinite(bound)} or {"ge": -sys.float_info.max}
    return bool if kind is bool else Annotated[float, msgspec.Meta(multiple_of=1 if kind is int else None, **finite)]


def _allowed(parameter: Parameter) -> str:
    if parameter.kind is bool:
        return "true or false"
    limits = " and ".join(f"{_BOUND_WORDS[name]} {bound:,.13g}" for name, bound in _bounds(parameter).items())
    return f"a {'whole ' * (parameter.kind is int)}number, {limits}" + ', or "none"' * parameter.optional


def parameter_table(value: Any, where: str) -> dict[str, Any]:
    """A table of parameters with one value each."""
    given = table(value, where, registry.parameters, "parameter")
    if "evaluations" in given and "iterations" in given:
        raise SwarmsweepError(f"{where} sets both evaluations and iterations: give one of them.")
    for name, each in given.items():
        if isinstance(each, list) and not (registry.parameters[name].many or registry.parameters[name].sequence):
            raise SwarmsweepError(f"{where}.{name} takes one value. To sweep a list, put it under [grid].")
    return {name: checked(registry.parameters[name], each, f"{where}.{name}") for name, each in given.items()}
