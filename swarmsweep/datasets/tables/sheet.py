"""A table as it was found in a file: cells that are not yet given a meaning."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from swarmsweep.core.errors import SwarmsweepError, suggest

MAX_BYTES = 500_000_000
MAX_VALUES = 25_000_000
MAX_COLUMNS = 10_000

MISSING = ("", "?", "na", "n/a", "n.a.", "nan", "null", "#n/a", "<na>", "\\n")
MISSING_NUMBERS = (*MISSING, "none", "-", "--", "–", "—", ".", "missing")  # these could be categories

_NUMBER = re.compile(
    r"[-+−(]?[$€£¥]?\s?[-+−]?[.,]?\d[\d.,'’\u00a0\u202f]*( \d{3})*([.,]\d+)?([eE][-+]?\d+)?\s?[%$€£¥)]?"
)


def looks_numeric(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip()))


def visible(text: str) -> str:
    """Texts that look alike on screen come out equal."""
    return unicodedata.normalize("NFC", re.sub("[\0\u200b\ufeff]", "", text)).strip()


def plain(name: str) -> str:
    """A name with its letter case and spacing evened out."""
    return re.sub(r"[\s_-]+", "_", visible(name).casefold())


def check_size(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise SwarmsweepError(f"it has {columns:,} columns; the limit is {MAX_COLUMNS:,}.")
    if rows * columns > MAX_VALUES:
        raise SwarmsweepError(f"it has about {rows * columns:,} values; the limit is {MAX_VALUES:,}.")


@dataclass
class Sheet:
    """Columns are text, unless the format has types of its own. Empty ones stay, so that positions hold."""

    names: list[str]
    columns: list[pa.Array]
    lines: Sequence[int]  # where each row stands in the file
    has_header: bool = True
    line_word: str = "line"
    notes: list[str] = field(default_factory=list)
    declared_categories: set[int] = field(default_factory=set)

    def place(self, row: int, column: int) -> str:
        name = repr(self.names[column]) if self.has_header else column + 1
        return f"{self.line_word} {self.lines[row]}, column {name}"

    def filled(self) -> list[int]:
        """The columns that have a name or a value."""
        return [
            i for i, column in enumerate(self.columns) if column.null_count < len(column) or self.names[i] != unnamed(i)
        ]

    def find(self, wanted: Any, what: str) -> int:
        """A column's index, from its name or from its position among those that are not empty."""
        filled = self.filled()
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
        if isinstance(wanted, bool) or not isinstance(wanted, int) or not 0 < abs(wanted) <= len(filled):
            raise SwarmsweepError(
                f"{what} must be a column's name or its position from 1 to {len(filled)}, not {wanted!r}."
            )
        return filled[wanted - 1 if wanted > 0 else wanted]


def unnamed(index: int) -> str:
    return f"column {index + 1}"
