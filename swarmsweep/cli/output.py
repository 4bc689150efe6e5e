"""Plain text for the terminal."""

from collections.abc import Iterable, Sequence
from typing import Any

from swarmsweep.core.formatting import format_cell


def print_table(columns: Sequence[str], rows: Iterable[Sequence[Any]], numeric: Sequence[bool] = ()) -> None:
    """Aligned columns, never cut or wrapped, so that the output can be searched and piped."""
    rows = list(rows)
    numeric = numeric or [any(isinstance(row[i], int | float) for row in rows) for i in range(len(columns))]
    lines = [[format_cell(value) for value in row] for row in (columns, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        cells = zip(line, widths, numeric, strict=True)
        print("  ".join(text.rjust(width) if right else text.ljust(width) for text, width, right in cells).rstrip())
