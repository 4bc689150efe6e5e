"""Numbers, lists and users' text, as they stand in a sentence, a table or a terminal."""

import math
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

MAX_LISTED = 10

_NUMBER = re.compile(r"[-+]([0-9.]+(e[-+]?[0-9]+)?)?")  # a sign alone is no formula either
_STARTS_FORMULA = ("=", "+", "-", "@", "\t", "\r")


def escape_formula(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets the apostrophe that marks it as text."""
    formula = isinstance(value, str) and value.startswith(_STARTS_FORMULA) and not _NUMBER.fullmatch(value)
    return f"'{value}" if formula else value


def printable(text: str) -> str:
    """Stored text must not drive the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def format_number(value: Any, digits: int = 4) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, float):
        return str(value)
    return f"{value:.0f}" if 10 ** (digits - 1) <= abs(value) < 1e6 else f"{value:.{digits}g}"


def pluralise(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def join_names(items: Iterable[Any]) -> str:
    names = [str(item) for item in items]
    if len(names) > MAX_LISTED:
        names[MAX_LISTED - 1 :] = [f"{len(names) - MAX_LISTED + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def format_duration(seconds: float) -> str:
    for unit, size in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.1f} {unit}"
    return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.1f} s"


def format_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M")


def shortened(text: str, letters: int) -> str:
    """Long names tend to differ at one end or the other, so the middle goes."""
    half = (letters - 1) // 2
    return text if len(text) <= letters else f"{text[:half]}…{text[-half:]}"


def format_cell(value: Any) -> str:
    """A value of a query's result."""
    return "" if value is None else f"{value:.6g}" if isinstance(value, float) else printable(str(value))


def rounded_levels(config_id: str) -> str:
    """A Sobol level has twelve digits, which are too many to read."""
    return re.sub(r"(?<!variant)=(-?\d*\.\d{6,}(?:e-?\d+)?)(?= |$)", lambda match: f"={float(match[1]):.4g}", config_id)
