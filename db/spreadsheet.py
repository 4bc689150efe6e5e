"""Text on its way into a CSV file."""

import re
from typing import Any

_NUMBER = re.compile(r"[-+][0-9.]+(e[-+]?[0-9]+)?")
_STARTS_FORMULA = ("=", "+", "-", "@", "\t", "\r")


def inert(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets the apostrophe that marks it as text."""
    formula = isinstance(value, str) and value.startswith(_STARTS_FORMULA) and not _NUMBER.fullmatch(value)
    return f"'{value}" if formula else value
