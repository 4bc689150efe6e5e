"""Finding the table among a file's rows: past titles to the header, and short of any footer."""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from swarmsweep.study.errors import SwarmsweepError
from swarmsweep.study.tables.sheet import NUMBER_GAPS, Sheet, check_size, looks_numeric, plain, unnamed, visible

SAMPLE_ROWS = 200
CHUNK_CELLS = 200_000
MOST_QUOTED = 40

_TOTAL = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt|mean|average|avg|median|count)\W*", re.IGNORECASE)
_SUBTOTAL = re.compile(r"(grand |sub-?)?total\W*", re.IGNORECASE)
_FAILED_VALUE = re.compile(r"#(DIV/0!|VALUE!|REF!|NUM!|NULL!|NAME\?|N/A)|[-+]?inf(inity)?", re.IGNORECASE)
_HOLDS_NUMBER = re.compile(r"(?<!\S)[<>~≈≤≥]?[-+]?\d[\d.,\uff0e]*(?![\d/^])")


class Row(NamedTuple):
    line: int
    cells: list[str]

    def filled(self) -> list[str]:
        return [cell.strip() for cell in self.cells if cell.strip()]

    def quoted(self) -> str:
        text = " ".join(self.filled())
        return repr(text if len(text) <= MOST_QUOTED else text[:MOST_QUOTED] + "...")


class Profile:
    """What a row of data looks like, going by the first rows."""

    def __init__(self, sample: list[Row]) -> None:
        self.width = max(Counter(len(row.cells) for row in sample).items(), key=lambda item: item[::-1])[0]
        check_size(1, self.width)
        body = [row.cells for row in sample if len(row.cells) == self.width]
        self.values = [Counter(plain(cell) for cell in column if cell.strip()) for column in zip(*body, strict=True)]
        self.used = [index for index, values in enumerate(self.values) if values]
        self.numeric = [
            index
            for index in self.used
            if sum(looks_numeric(cells[index]) for cells in body)
            >= sum(bool(cells[index].strip()) for cells in body) / 2
        ]
        self._hashed = sum(row.filled()[0].startswith("#") for row in sample if self.fits(row)) >= len(body) - 1 > 1

    def fits(self, row: Row) -> bool:
        return len(row.cells) > self.used[-1] and not "".join(row.cells[self.width :]).strip()

    def recurs(self, row: Row) -> bool:
        """Whether any of its words stands in the same column of several other rows, as a category does."""
        words = [index for index in self.used if index not in self.numeric and index < len(row.cells)]
        return any(self.values[index][plain(row.cells[index])] > 2 for index in words)

    def is_comment(self, row: Row) -> bool:
        """A # also starts a spreadsheet's errors, and ids such as #12."""
        first = row.filled()[0]
        if not first.startswith("#") or _FAILED_VALUE.fullmatch(first):
            return False
        return not (self._hashed and self.fits(row)) and not self.recurs(row)

    def is_faulty_data(self, row: Row) -> bool:
        """Whether it tries to give a number where one belongs, which a row of units does not."""
        if not self.fits(row) or self.is_comment(row):
            return False
        cells = [row.cells[index].strip() for index in self.numeric]
        return any(_FAILED_VALUE.fullmatch(cell) or _HOLDS_NUMBER.search(cell) for cell in cells)

    def is_data(self, row: Row) -> bool:
        if self.is_comment(row):
            return False
        cells = [row.cells[i].strip().lower() for i in self.numeric if i < len(row.cells) and row.cells[i].strip()]
        numbers = sum(looks_numeric(cell) or cell in NUMBER_GAPS for cell in cells)
        # Dashes beside a word, with no number at all, are a row of units.
        valued = any(map(looks_numeric, cells)) or numbers == len(cells)
        return (valued and numbers > len(cells) / 2) or self.recurs(row)

    def is_remark(self, row: Row) -> bool:
        """A comment, a source or a row of totals."""
        filled = row.filled()
        if looks_numeric(filled[0]) or filled[0].lower() in NUMBER_GAPS or self.recurs(row):
            return False
        sparse = len(self.used) > 1 and len(filled) <= len(self.used) / 2
        return sparse or not self.fits(row) or self.is_comment(row) or bool(_TOTAL.fullmatch(filled[0]))


def _find_header(
    sample: list[Row], profile: Profile, wanted: Collection[str], header: bool | None
) -> tuple[int | None, int]:
    """The header's index, if there is one, and that of the first row of data."""
    start = next((i for i, row in enumerate(sample) if profile.is_data(row) and not profile.is_remark(row)), None)
    if start is None:  # words throughout, and none that repeats
        start = next((i + 1 for i, row in enumerate(sample) if not profile.is_remark(row)), len(sample))
    full = [
        i
        for i, row in enumerate(sample[: start + 1])
        if len(row.filled()) >= max(len(profile.used) - 1, len(profile.used) / 2 + 0.1)
    ]
    if header is False:
        return None, next((i for i in full if not profile.is_remark(sample[i])), start)
    names = {plain(name) for name in wanted if not looks_numeric(name)}
    for index in full:
        if names & set(map(plain, sample[index].cells)) and not (index == start and profile.recurs(sample[index])):
            return index, max(start, index + 1)
    if above := [
        i for i in full if i < start and (profile.fits(sample[i]) or len(sample[i].cells) == profile.width - 1 > 2)
    ]:
        return max(above, key=lambda i: (len(sample[i].filled()), not sample[i].cells[0].startswith("#"), -i)), start
    if header:
        return start, start + 1
    first = sample[start].filled() if start < len(sample) else []
    years = [int(cell) for cell in first if re.fullmatch(r"(19|20)\d\d", cell)]
    counts_columns = len(first) > 2 and first in ([str(n + base) for n in range(len(first))] for base in (0, 1))
    if counts_columns or (len(years) > 2 and all(b - a == 1 for a, b in itertools.pairwise(years))):
        raise SwarmsweepError(
            f"line {sample[start].line} could be a header or data. Say which: header = true or false."
        )
    return None, start


def _repeats(row: Row, names: list[str]) -> bool:
    filled = row.filled()
    return len(filled) == len(names) and all(plain(cell) == name for cell, name in zip(filled, names, strict=True))


def _data_rows(
    rows: Iterable[Row], profile: Profile, header: Row | None, skipped: list[Row], word: str
) -> Iterator[Row]:
    """A remark among the data is a fault, unless it is a comment or a total: only those at the end are a footer."""
    held: list[Row] = []
    names = list(map(plain, header.filled())) if header else []
    first, half, empty = profile.used[0], len(profile.used) / 2, profile.width - len(profile.used)
    for row in rows:
        cells = row.cells
        usual = len(cells) == profile.width and cells.count("") - empty < half and looks_numeric(cells[first])
        if not usual and _repeats(row, names):
            skipped.append(row)
        elif not usual and profile.is_remark(row):
            (skipped if profile.is_comment(row) or _SUBTOTAL.fullmatch(row.filled()[0]) else held).append(row)
        else:
            for each in (*held, row):
                if not profile.fits(each):
                    raise SwarmsweepError(
                        f"{word} {each.line} has {len(each.cells)} cells where the table has {profile.width}: "
                        f"{each.quoted()}."
                    )
                yield each
            held.clear()
    # A label that comes again and again is a category, such as "average" at the end of a sorted file.
    labels = Counter(row.filled()[0] for row in held)
    for row in held:
        if labels[row.filled()[0]] > 2 and profile.fits(row):
            yield row
        else:
            skipped.append(row)


def _refuse_empty_lines(lines: list[int], word: str) -> None:
    """In a single column an empty line may be a gap, and closing it up would shift every later value."""
    spacing = min((after - before for before, after in itertools.pairwise(lines)), default=1)
    for before, after in itertools.pairwise(lines):
        if after - before > spacing:
            raise SwarmsweepError(
                f"{word} {before + spacing} is empty, which in a single column could be a missing value. "
                "Fill it in, or remove it."
            )


def read_rows(rows: Iterable[Row], wanted: Collection[str], header: bool | None, word: str = "line") -> Sheet:
    """`wanted` holds names that the header is known to have."""
    remaining = (row for row in rows if any(map(str.strip, row.cells)))
    if not (sample := list(itertools.islice(remaining, SAMPLE_ROWS))):
        raise SwarmsweepError("it is empty.")
    profile = Profile(sample)
    at, start = _find_header(sample, profile, wanted, header)
    top = None if at is None else sample[at]
    if at is not None:
        start = next((i for i in range(at + 1, start) if profile.is_faulty_data(sample[i])), start)
    skipped = [row for row in sample[:start] if row is not top]

    names = [visible(cell) for cell in top.cells] if top else []
    if top and len(names) == profile.used[-1]:  # R leaves out the name of its column of row names
        names.insert(0, "")
    if len(names) > profile.width and any(names[profile.width :]):
        raise SwarmsweepError(f"the header has {len(names)} names, but the rows have {profile.width} cells.")
    names = [(names[i].lstrip("# ") if i < len(names) else "") or unnamed(i) for i in range(profile.width)]

    width, lines = profile.width, list[int]()
    parts: list[list[pa.Array]] = [[] for _ in names]
    data = _data_rows(itertools.chain(sample[start:], remaining), profile, top, skipped, word)
    while chunk := list(itertools.islice(data, CHUNK_CELLS // profile.width + 1)):
        lines += [row.line for row in chunk]
        check_size(len(lines), len(profile.used))
        cells: list[str] = []
        for row in chunk:
            cells += row.cells if len(row.cells) == width else (row.cells + [""] * width)[:width]
        text = pc.utf8_trim_whitespace(pa.array(cells, pa.string()))
        text = pc.if_else(pc.equal(text, ""), None, text).take(np.arange(len(cells)).reshape(-1, width).T.ravel())
        for index, part in enumerate(parts):
            part.append(text.slice(index * len(chunk), len(chunk)))
    if not lines:
        raise SwarmsweepError("it has no rows of data.")
    if len(profile.used) == 1:
        first = top.line if top else lines[0]
        taken = {first, *lines, *(row.line for row in skipped if first < row.line < lines[-1])}
        _refuse_empty_lines(sorted(taken), word)
    notes = [f"{word.capitalize()} {row.line} is not data and is skipped: {row.quoted()}" for row in skipped]
    return Sheet(names, [pa.chunked_array(part) for part in parts], lines, top is not None, word, notes)
