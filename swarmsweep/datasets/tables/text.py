"""Delimited or space-aligned text, split into cells by Arrow's parser."""

import re
from collections.abc import Sequence
from statistics import median_high
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from swarmsweep.core.arrays import Array
from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.datasets.tables.sheet import check_size, looks_numeric

SEPARATORS, NO_SEPARATOR = ("\t", ";", "|", ",", " "), "\x1f"
SAMPLE_ROWS = 200
STEADY_SHARE = 0.8  # of the steadiest separator's share of rows with the usual count of cells
BLOCK_BYTES = 2_000_000


class Grid(NamedTuple):
    """Every row of a file, cut or padded to the usual width. Cells are trimmed, and null where they are empty."""

    columns: list[pa.Array]
    lines: Array
    odd_rows: dict[int, list[str]]  # those of another width, whole
    blank_lines: Sequence[int] | Array = ()

    def row(self, index: int | np.integer) -> list[str]:
        return self.odd_rows.get(int(index)) or [column[index].as_py() or "" for column in self.columns]


def letters(cells: pa.Array) -> Array:
    """The bytes of all the cells."""
    offsets = np.frombuffer(cells.buffers()[1], np.int32)
    return np.frombuffer(cells.buffers()[2] or b"", np.uint8)[
        offsets[cells.offset] : offsets[cells.offset + len(cells)]
    ]


def trimmed(cells: pa.Array) -> pa.Array:
    if (letters(cells).view(np.int8) > 32).all() and pc.min(pc.binary_length(cells)).as_py():  # a tenth of the time
        return cells
    cells = pc.utf8_trim_whitespace(cells)
    return pc.if_else(pc.equal(cells, ""), None, cells)


def _parse(text: str, separator: str, width: int, odd_rows: list[csv.InvalidRow]) -> list[pa.Array]:
    def set_aside(row: csv.InvalidRow) -> str:
        odd_rows.append(row)
        return "skip"

    names = list(map(str, range(width)))
    columns = csv.read_csv(
        pa.py_buffer((text if text.endswith("\n") else text + "\n").encode()),
        csv.ReadOptions(use_threads=False, block_size=BLOCK_BYTES, column_names=names),  # threads lose row numbers
        csv.ParseOptions(
            delimiter=separator, newlines_in_values='"' in text, ignore_empty_lines=False, invalid_row_handler=set_aside
        ),
        csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.string())),
    ).columns
    return [trimmed(columns.pop(0).combine_chunks()) for _ in names]  # each is freed once it is joined


def split_at(text: str, separator: str, width: int) -> Grid:
    """Arrow reads one width at a time, so rows of other widths are set aside and read after the rest."""
    if separator == " ":
        text = "\n".join([" ".join(line.split()) for line in text.splitlines()])
    elif '"' in text and ' "' in text:  # a quote opens a cell only as its first letter; the first test is quicker
        text = re.sub(rf'(?m)(^|[{separator}]) +(?="(?!"[^{separator}\r\n]))', r"\1", text)
    others: list[csv.InvalidRow] = []
    columns, odd = _parse(text, separator, width, others), dict[int, list[str]]()
    for count in {row.actual_columns for row in others}:
        check_size(len(rows := [row for row in others if row.actual_columns == count]), count)
        again = _parse("\n".join(row.text for row in rows), separator, count, [])
        cells = (column.fill_null("").to_pylist() for column in again)
        odd |= {row.number - 1: own for row, *own in zip(rows, *cells, strict=False)}
    if odd:
        order = np.argsort([*np.delete(np.arange(len(columns[0]) + len(odd)), list(odd)), *odd])
        more = (
            pa.array([(row[i : i + 1] or [""])[0] or None for row in odd.values()], pa.string()) for i in range(width)
        )
        columns = [pa.concat_arrays(parts).take(order) for parts in zip(columns, more, strict=True)]
    return Grid(columns, np.arange(1, len(columns[0]) + 1), odd)


def _separator(sample: list[str]) -> tuple[str, int]:
    """Of the separators that give a steady count of cells, the one that leaves the most numbers in a row."""
    if len(sample) > 1 and not re.search(r"[\t;|,]", sample[0]) and all(map(looks_numeric, sample[1:])):
        return NO_SEPARATOR, 1  # one column under its name, perhaps with decimal commas
    trials = {}
    text = "\n".join(line.replace('"', "'") if line.count('"') % 2 else line for line in sample)
    for separator in SEPARATORS:
        rows = list(split_at(text, separator, 1).odd_rows.values())
        widths = [*map(len, rows), *[1] * (len(sample) - len(rows))]
        count, width = max((widths.count(each), each) for each in set(widths))
        if numbers := [sum(map(looks_numeric, row[:SAMPLE_ROWS])) for row in rows if len(row) == width]:
            trials[separator] = median_high(numbers), count, width
    if " " in trials and any(numbers and count > trials[" "][1] for numbers, count, _ in trials.values()):
        del trials[" "]  # its spaces stand within cells, as in 5 May 2020
    steady = [each for each, trial in trials.items() if trial[1] >= STEADY_SHARE * max(t[1] for t in trials.values())]
    best = max(steady, key=lambda separator: trials[separator][:2], default=NO_SEPARATOR)
    return best, trials[best][2] if steady else 1


def split(text: str, sample: list[str]) -> Grid:
    """`sample` holds the first lines that are not empty."""
    try:
        separator, width = _separator(sample)
        check_size((text.count("\n") or text.count("\r")) // 2, width)  # half, since lines may be double spaced
        grid = split_at(text, separator, width)
    except pa.ArrowInvalid:
        raise SwarmsweepError("one of its rows has no end. Is a quotation mark left open?") from None
    return _with_blank_lines(_with_quoted_breaks(grid, separator) if '"' in text else grid, text)


def _with_blank_lines(grid: Grid, text: str) -> Grid:
    """Unlike a row of bare separators, a blank line is no row of several missing values."""
    if len(grid.columns) == 1 or not grid.columns[0].null_count:
        return grid
    blank = np.array([not line.strip(" ") for line in re.split(r"\r\n|\r|\n", text)])
    return grid._replace(blank_lines=np.flatnonzero(blank) + 1)


def _with_quoted_breaks(grid: Grid, separator: str) -> Grid:
    """Count the line breaks within cells."""
    width = len(grid.columns)
    breaks = sum(pc.count_substring(column, "\n").fill_null(0).to_numpy() for column in grid.columns) + 0 * grid.lines
    lines = grid.lines + np.cumsum(breaks) - breaks
    for index in np.flatnonzero(breaks).tolist():
        for cell in grid.row(index):  # between stray quotation marks lie the cells of whole rows
            if cell.count(separator) >= cell.count("\n") * (width - 1) > 0 and re.search(
                rf"(?m)(^|[{separator}]) *-?\d", cell
            ):
                raise SwarmsweepError(f"line {lines[index]} has a quotation mark that is not closed in its row.")
    return grid._replace(lines=lines)
