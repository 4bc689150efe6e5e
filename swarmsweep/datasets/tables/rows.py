"""A file's cells on their way into a sheet: one row at a time or, where the file is regular, many at once."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

SAMPLE_ROWS = 200  # the first rows that are not empty always come one at a time
MAX_QUOTED = 40


class Row(NamedTuple):
    line: int
    cells: list[str]

    def is_empty(self) -> bool:
        return not any(map(str.strip, self.cells))

    def filled(self) -> list[str]:
        return [cell.strip() for cell in self.cells if cell.strip()]

    def quoted(self) -> str:
        text = " ".join(self.filled())
        return repr(text if len(text) <= MAX_QUOTED else text[:MAX_QUOTED] + "...")


class RowBlock(NamedTuple):
    """Rows of one width, each on a line of its own."""

    lines: range
    columns: list[pa.Array]  # trimmed, with null for an empty cell
    rows: Callable[[], Iterator[Row]]  # the same one at a time, should any need a closer look


def trimmed_columns(cells: pa.Array, width: int) -> list[pa.Array]:
    """`cells` holds one column after another."""
    height, cells = len(cells) // width, pc.utf8_trim_whitespace(cells)
    if pc.any(empty := pc.equal(cells, "")).as_py():
        cells = pc.if_else(empty, None, cells)
    return [cells.slice(index * height, height) for index in range(width)]


def columns_of(rows: list[Row], width: int) -> list[pa.Array]:
    cells: list[str] = []
    for row in rows:
        cells += row.cells if len(row.cells) == width else (row.cells + [""] * width)[:width]
    order = np.arange(len(cells)).reshape(-1, width).T.ravel()
    return trimmed_columns(pa.array(cells, pa.string()).take(order), width)
