"""A table as it was found in a file: cells that are not yet given a meaning."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from swarmsweep.core.arrays import Array
from swarmsweep.core.errors import SwarmsweepError, suggest

MAX_VALUES = 25_000_000
MAX_COLUMNS = 10_000

MISSING = ("?", "na", "n/a", "n.a.", "nan", "null", "#n/a", "<na>", "<null>", "\\n")
MISSING_NUMBERS = (*MISSING, "none", "-", "--", "–", "—", ".", "missing")  # these could be labels

_NUMBER = re.compile(
    r"[-+−(]?[$€£¥]?\s?[-+−]?[.,]?\d[\d.,'’\u00a0\u202f]*( \d{3})*([.,]\d+)?([eE][-+]?\d+)?\s?[%$€£¥)]?(?<!,)"
)


def looks_numeric(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def visible(text: str) -> str:
    """Texts that look alike on screen come out equal."""
    return unicodedata.normalize("NFC", re.sub("[\0\u200b\ufeff]", "", text)).strip()


def plain(name: str) -> str:
    """A name with its letter case and spacing evened out."""
    return re.sub(r"[\s_-]+", "_", visible(name).casefold())


def unnamed(index: int) -> str:
    return f"column {index + 1}"


def check_size(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise SwarmsweepError(f"it has {columns:,} columns; the limit is {MAX_COLUMNS:,}.")
    if rows * columns > MAX_VALUES:
        raise SwarmsweepError(f"it has about {rows * columns:,} values; the limit is {MAX_VALUES:,}.")


class Doubt(NamedTuple):
    """Something that only the user can decide."""

    text: str
    choices: Sequence[dict[str, Any]]  # each is keys to add to the entry; the likeliest comes first
    column: int | None = None  # if given, naming it under `keep` or `categorical` settles the doubt


@dataclass
class Sheet:
    """Columns are text, unless the format has types of its own. Empty ones stay, so that positions hold."""

    names: list[str]
    columns: list[pa.Array]
    lines: Array  # where each row stands in the file; negative in the test file
    has_header: bool = True
    line_word: str = "line"
    notes: list[str] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    # What the format declares:
    categories: set[int] = field(default_factory=set)  # columns whose labels count exactly as they are spelt
    inputs: set[int] | None = None
    outputs: list[int] = field(default_factory=list)
    task: str | None = None  # of those outputs; several that are classes have one column for each
    defaults: dict[str, Any] = field(default_factory=dict)  # of the study's parameters

    def with_rows(self, rows: Array) -> Sheet:
        """`rows` are rising indices. Rows that lie together are not copied."""
        if not len(rows):
            raise SwarmsweepError(". ".join([*(doubt.text for doubt in self.doubts), "it has no rows of data."]))
        together = rows[-1] - rows[0] == len(rows) - 1
        columns = [cells.slice(rows[0], len(rows)) if together else cells.take(rows) for cells in self.columns]
        return replace(self, columns=columns, lines=self.lines[rows])

    def title(self, column: int) -> str:
        return f"column {self.names[column]!r}" if self.has_header else unnamed(column)

    def place(self, row: int | np.integer, column: int) -> str:
        line = self.lines[row]
        return f"{self.line_word} {abs(line)}{' of the test file' * int(line < 0)}, {self.title(column)}"

    def filled(self) -> list[int]:
        """The columns that have a name or a value."""
        return [
            i for i, cells in enumerate(self.columns) if cells.null_count < len(cells) or self.names[i] != unnamed(i)
        ]

    def key(self, column: int) -> str | int:
        """What `find` takes for this column."""
        name = self.names[column]
        named = name != unnamed(column) and self.names.count(name) == 1
        return name if named else sum(index <= column for index in self.filled())

    def find(self, wanted: Any, what: str) -> int:
        """A column's index, from its name or from its position among those that are not empty."""
        if isinstance(wanted, str):
            for same in (lambda name: name == wanted, lambda name: plain(name) == plain(wanted)):
                if len(found := [i for i, name in enumerate(self.names) if same(name)]) == 1:
                    return found[0]
                if found:
                    raise SwarmsweepError(f"{what}: {len(found)} columns are called {wanted!r}. Give its position.")
            if not re.fullmatch(r"-?\d{1,9}", wanted):
                hint = suggest(wanted, self.names) if self.has_header else "The file has no header: give a position."
                raise SwarmsweepError(f"{what}: there is no column {wanted!r}. {hint}")
            wanted = int(wanted)
        if type(wanted) is not int or not 0 < abs(wanted) <= len(filled := self.filled()):
            limit = len(self.filled())
            raise SwarmsweepError(f"{what} must be a column's name or its position from 1 to {limit}, not {wanted!r}.")
        return filled[wanted - 1 if wanted > 0 else wanted]
