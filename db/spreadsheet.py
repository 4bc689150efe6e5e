"""Text on its way into a CSV file."""

from typing import Any

_STARTS_FORMULA = ("=", "+", "-", "@", "\t", "\r")


def inert(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets the apostrophe that marks it as text."""
    return f"'{value}" if isinstance(value, str) and value.startswith(_STARTS_FORMULA) else value
