"""Rows from delimited or space-aligned text."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from charset_normalizer import from_bytes

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.datasets.tables.rows import SAMPLE_ROWS, Row, RowBlock, trimmed_columns
from swarmsweep.datasets.tables.sheet import check_size, looks_numeric

SEPARATORS = ("\t", ";", "|", ",", " ")
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # given more, a few accents among numbers are mostly guessed wrong
NO_SEPARATOR = "\x1f"
STEADY_SHARE = 0.8  # of the steadiest separator's share of rows with the usual count of cells
BLOCK_CHARACTERS = 4_000_000

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


def decoded(path: Path) -> str:
    if (match := from_bytes(path.read_bytes(), cp_isolation=ENCODINGS).best()) is None:
        raise SwarmsweepError(
            "it is not UTF-8, UTF-16 or Windows-1252 text. "
            "Give a CSV, TSV, ARFF, xlsx or Parquet file, with that ending."
        )
    return str(match)


class _Lines:
    """A text's lines, from a place that the caller may move on."""

    def __init__(self, text: str) -> None:
        self.text, self.place, self.count = text, 0, 0

    def __iter__(self) -> Iterator[str]:
        while match := _LINE.match(self.text, self.place):
            self.place, self.count = match.end(), self.count + 1
            yield match[0]

    def ahead(self, characters: int) -> str:
        """Whole lines."""
        last = _LINE.match(self.text, self.place + characters)
        return self.text[self.place : last.end() if last else None]


def _rows(lines: Iterable[str], separator: str, first: int = 1) -> Iterator[Row]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip(" \r\n") + "\n" for line in lines)
    reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True), first
    try:
        for cells in reader:
            yield Row(line, cells)
            line = reader.line_num + first
    except csv.Error as error:
        raise SwarmsweepError(f"line {line} cannot be read ({error}). Is a quotation mark left open?") from None


def _separator(sample: list[str]) -> tuple[str, int]:
    """Of the separators that give a steady count of cells, the one that leaves most of them numbers."""
    if len(sample) > 1 and not re.search(r"[\t;|,]", sample[0]) and all(map(looks_numeric, sample[1:])):
        return NO_SEPARATOR, 1  # one column under its name, perhaps with decimal commas
    trials = {}
    for separator in SEPARATORS:
        rows = [cells for line in sample for _, cells in _rows([line], separator)]
        width, count = max(Counter(map(len, rows)).items(), key=lambda item: item[::-1])
        cells = [cell for row in rows if len(row) == width for cell in row if cell.strip()]
        if width > 1 and cells:
            trials[separator] = (round(sum(map(looks_numeric, cells)) / len(cells), 2), count, width)
    most = max((count for _, count, _ in trials.values()), default=0)
    steady = [separator for separator, (_, count, _) in trials.items() if count >= STEADY_SHARE * most]
    if not steady:
        return NO_SEPARATOR, 1
    best = max(steady, key=lambda separator: trials[separator][:2])
    return best, trials[best][2]


def _swallows_rows(cell: str, separator: str, width: int) -> bool:
    """Between stray quotation marks in one column lie the cells of whole rows."""
    breaks, parts = len(_LINE.findall(cell + " ")) - 1, cell.split(separator)
    return 0 < breaks * (width - 1) == len(parts) - 1 and any(map(looks_numeric, "\n".join(parts).splitlines()))


def _checked(row: Row, separator: str, width: int) -> Row:
    if row.cells and row.cells[-1].count("\n") > 1 and row.cells[-1].count(separator) >= width:
        raise SwarmsweepError(f"line {row.line} has a quotation mark that is never closed.")
    if "\n" in "".join(row.cells) and any(_swallows_rows(cell, separator, width) for cell in row.cells):
        raise SwarmsweepError(f"line {row.line} has a quotation mark that is closed only in a later row.")
    return row


def _row_block(text: str, separator: str, width: int, first: int) -> RowBlock | None:
    """Arrow splits many lines ten times as fast as `_rows`. None wherever the two might differ."""
    names = list(map(str, range(width)))
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(content := text.encode()),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=len(content) + 1, column_names=names),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    cells = pa.concat_arrays([chunk for column in table.columns for chunk in column.chunks])
    letters = bytes(cells.buffers()[2] or b"") if '"' in text else b""
    if any(mark in letters for mark in (b'"', b"\r", b"\n")) or text.startswith("\ufeff"):
        return None
    if separator == " " and ("\t" in text or pc.any(pc.equal(cells, "")).as_py()):
        return None
    lines = range(first, first + table.num_rows)
    return RowBlock(lines, trimmed_columns(cells, width), lambda: _rows(_Lines(text), separator, first))


def read(path: Path) -> Iterator[Row | RowBlock]:
    text = decoded(path).rstrip("\x1a")
    sample = list(itertools.islice((line for line in _Lines(text) if line.strip()), SAMPLE_ROWS))
    if not sample:
        raise SwarmsweepError("it is empty.")
    separator, width = _separator(sample)
    check_size(text.count(separator) // max(1, width - 1) if separator != " " else text.count("\n"), width)
    lines, filled, irregular_until = _Lines(text), 0, 0
    while lines.place < len(text):
        for row in _rows(lines, separator, lines.count + 1):
            yield _checked(row, separator, width)
            filled += not row.is_empty()
            if filled >= SAMPLE_ROWS and lines.place >= irregular_until:
                break
        while (ahead := lines.ahead(BLOCK_CHARACTERS)) and (
            block := _row_block(ahead, separator, width, lines.count + 1)
        ):
            yield block
            lines.place, lines.count = lines.place + len(ahead), block.lines[-1]
        irregular_until = lines.place + len(ahead)
