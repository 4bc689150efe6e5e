"""Finding the table among a file's rows: past titles to the header, and short of any footer."""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.datasets.tables.rows import SAMPLE_ROWS, Row, RowBlock, columns_of
from swarmsweep.datasets.tables.sheet import MISSING_NUMBERS, Sheet, check_size, looks_numeric, plain, unnamed, visible

CHUNK_CELLS = 200_000

_TOTAL = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt|mean|average|avg|median|count)\W*", re.IGNORECASE)
_SUBTOTAL = re.compile(r"(grand |sub-?)?total\W*", re.IGNORECASE)
_FAILED_VALUE = re.compile(r"#(DIV/0!|VALUE!|REF!|NUM!|NULL!|NAME\?|N/A)|[-+]?inf(inity)?", re.IGNORECASE)
_PLAIN_NUMBER = r"^-?\d+([.,]\d+)?([eE][-+]?\d+)?$"
_HOLDS_NUMBER = re.compile(r"(?<!\S)[<>~≈≤≥]?[-+]?\d[\d.,\uff0e]*(?![\d/^])")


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
        numbers = sum(looks_numeric(cell) or cell in MISSING_NUMBERS for cell in cells)
        # Dashes beside a word, with no number at all, are a row of units.
        valued = any(map(looks_numeric, cells)) or numbers == len(cells)
        return (valued and numbers > len(cells) / 2) or self.recurs(row)

    def is_remark(self, row: Row) -> bool:
        """A comment, a source or a row of totals."""
        filled = row.filled()
        if looks_numeric(filled[0]) or filled[0].lower() in MISSING_NUMBERS or self.recurs(row):
            return False
        sparse = len(self.used) > 1 and len(filled) <= len(self.used) / 2
        return sparse or not self.fits(row) or self.is_comment(row) or bool(_TOTAL.fullmatch(filled[0]))

    def is_all_data(self, columns: list[pa.Array], first_name: list[str]) -> bool:
        """Whether no row is sparse, or starts as a remark or the header does."""
        if len(columns) != self.width:
            return False
        gaps = sum(column.is_null().to_numpy(zero_copy_only=False) for column in columns if column.null_count)
        if self.width - np.max(gaps) <= len(self.used) / 2:
            return False
        numbered = pc.match_substring_regex(columns[self.used[0]], _PLAIN_NUMBER).fill_null(False)
        starts = pc.coalesce(*columns).filter(pc.invert(numbered)).unique().to_pylist()
        return not any(cell.startswith("#") or _TOTAL.fullmatch(cell) or plain(cell) in first_name for cell in starts)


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
    parts: Iterable[Row | RowBlock], profile: Profile, header: Row | None, skipped: list[Row], word: str
) -> Iterator[Row | RowBlock]:
    """A remark among the data is a fault, unless it is a comment or a total: only those at the end are a footer."""
    held: list[Row] = []
    names = list(map(plain, header.filled())) if header else []
    first, half, empty = profile.used[0], len(profile.used) / 2, profile.width - len(profile.used)

    def sift(row: Row) -> Iterator[Row]:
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

    for part in parts:
        if isinstance(part, Row):
            yield from sift(part)
        elif not held and profile.is_all_data(part.columns, names[:1]):
            yield part
        else:
            yield from (kept for row in part.rows() if not row.is_empty() for kept in sift(row))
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


def _chunks(data: Iterable[Row | RowBlock], width: int) -> Iterator[tuple[Iterable[int], list[pa.Array]]]:
    """Lines and their columns."""
    for kind, parts in itertools.groupby(data, type):
        if kind is RowBlock:
            yield from (block[:2] for block in cast(Iterator[RowBlock], parts))
        while rows := list(itertools.islice(cast(Iterator[Row], parts), CHUNK_CELLS // width + 1)):
            yield [row.line for row in rows], columns_of(rows, width)


def read_rows(
    rows: Iterable[Row | RowBlock], wanted: Collection[str], header: bool | None, word: str = "line"
) -> Sheet:
    """`wanted` holds names that the header is known to have."""
    remaining = (part for part in rows if isinstance(part, RowBlock) or not part.is_empty())
    if not (sample := cast(list[Row], list(itertools.islice(remaining, SAMPLE_ROWS)))):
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

    lines: list[int] = []
    chunks: list[list[pa.Array]] = []
    data = _data_rows(itertools.chain(sample[start:], remaining), profile, top, skipped, word)
    for more_lines, columns in _chunks(data, profile.width):
        lines += more_lines
        check_size(len(lines), len(profile.used))
        chunks.append(columns)
    if not lines:
        raise SwarmsweepError("it has no rows of data.")
    if len(profile.used) == 1:
        first = top.line if top else lines[0]
        taken = {first, *lines, *(row.line for row in skipped if first < row.line < lines[-1])}
        _refuse_empty_lines(sorted(taken), word)
    notes = [f"{word.capitalize()} {row.line} is not data and is skipped: {row.quoted()}" for row in skipped]
    return Sheet(names, list(map(pa.chunked_array, zip(*chunks, strict=True))), lines, top is not None, word, notes)
