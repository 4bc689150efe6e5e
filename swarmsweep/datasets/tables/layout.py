"""Finding the table among a file's rows: past titles to the header, and short of any footer."""

import re
import textwrap
from collections import Counter

import numpy as np
import pyarrow.compute as pc

from swarmsweep.core.arrays import Array
from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.core.formatting import join_names
from swarmsweep.datasets.tables.columns import Columns, mask
from swarmsweep.datasets.tables.entry import Entry
from swarmsweep.datasets.tables.sheet import MISSING_NUMBERS, Doubt, Sheet, looks_numeric, plain, unnamed, visible
from swarmsweep.datasets.tables.text import SAMPLE_ROWS, Grid

_TOTAL = r"(?i)^((grand |sub-?)?totals?|sum|summe|gesamt|mean|average|avg|median|count)\W*$"
_FAILED_VALUE = re.compile(r"#(DIV/0!|VALUE!|REF!|NUM!|NULL!|NAME\?|N/A)|[-+]?inf(inity)?", re.IGNORECASE)
_HOLDS_NUMBER = re.compile(r"(?<!\S)[<>~≈≤≥]?[-+]?\d[\d.,\uff0e]*(?![\d/^])")


class Profile:
    """What a row of data looks like, going by the first rows."""

    def __init__(self, sample: list[list[str]], width: int) -> None:
        self.width, body = width, [row for row in sample if len(row) == width] or sample[:1]
        self.values = [Counter(filter(None, column)) for column in zip(*body, strict=True)]
        self.used = [index for index, values in enumerate(self.values) if values] or [0]
        self.numeric = [
            i
            for i in self.used
            if 2 * sum(n * looks_numeric(v) for v, n in self.values[i].items()) >= self.values[i].total()
        ]

    def fits(self, row: list[str]) -> bool:
        return len(row) > self.used[-1] and not any(row[self.width :])

    def recurs(self, row: list[str]) -> bool:
        """Whether any of its words stands in the same column of several other rows, as a category does."""
        return any(self.values[i][row[i]] > 2 for i in set(self.used).difference(self.numeric) if i < len(row))

    def is_data(self, row: list[str]) -> bool:
        cells = [row[i].lower() for i in self.numeric if i < len(row) and row[i]]
        numbers = sum(looks_numeric(cell) or cell in MISSING_NUMBERS for cell in cells)
        return self.recurs(row) or (any(map(looks_numeric, cells)) and numbers > len(cells) / 2)

    def tries_a_number(self, row: list[str]) -> bool:
        """A row of units does not."""
        cells = [row[i] for i in self.numeric if i < len(row)]
        return any(
            _FAILED_VALUE.fullmatch(cell) or _HOLDS_NUMBER.search(cell) or cell.lower() in ("?", "na", "nan")
            for cell in cells
        )

    def is_comment(self, row: list[str]) -> bool:
        """A # also starts a spreadsheet's errors, and labels such as #12."""
        first = next(filter(None, row))
        as_label = row.index(first) not in self.numeric and self.fits(row) and self.is_data(row) and first != "#"
        return first.startswith("#") and not _FAILED_VALUE.fullmatch(first) and not as_label

    def is_prose(self, row: list[str]) -> bool:
        """A title or a footnote: it starts with a word, and does not fill the table's columns."""
        first, *others = filter(None, row)
        worded = not (looks_numeric(first) or first.lower() in MISSING_NUMBERS or self.recurs(row))
        return self.is_comment(row) or (worded and (not self.fits(row) or len(others) < len(self.used) // 2))

    def is_footer(self, row: list[str]) -> bool:
        return self.is_comment(row) or (
            self.is_prose(row) and not self.is_data(row) and not "".join(row)[0].isdecimal()
        )


def _find_header(sample: list[list[str]], profile: Profile, entry: Entry) -> tuple[int | None, int]:
    """The header's index, if there is one, and that of the first row of data."""
    rows = [i for i, row in enumerate(sample) if not profile.is_prose(row)] or [0]
    start = next((i for i in rows if profile.is_data(sample[i])), rows[0] + 1)  # else words throughout, and no repeats
    full = [
        i
        for i, row in enumerate(sample)
        if sum(map(bool, row)) >= max(len(profile.used) - 1, len(profile.used) / 2 + 0.1)
    ]
    if entry.header is False:
        return None, rows[0]
    wanted = {plain(name) for name in entry.target if isinstance(name, str) and not looks_numeric(name)}
    above = [
        i
        for i in full
        if i < start and sample[i][0] != "#" and (profile.fits(sample[i]) or len(sample[i]) == profile.width - 1 > 2)
    ]
    named = [
        i
        for i in full
        if (i < start or not ((above and i > start) or profile.recurs(sample[i])))
        and wanted & {plain(cell.lstrip("# ")) for cell in sample[i]}
    ]
    if named:
        at = min((i for i in named if i <= max(start, named[0])), key=lambda i: i not in above)
    elif above:
        at = max(above, key=lambda i: (sum(map(bool, sample[i])), not sample[i][0].startswith("#"), -i))
    elif entry.header:
        at = min(start, len(sample) - 1)
    else:
        return None, start
    return at, next((i for i in rows if i > at and (i >= start or profile.tries_a_number(sample[i]))), len(sample))


def _names(header: list[str], profile: Profile) -> list[str]:
    names = [visible(cell).lstrip("# ") for cell in header[len(header) > profile.width and header[0] == "#" :]]
    if 0 < len(names) == profile.used[-1]:  # R leaves out the name of its column of row names
        names.insert(0, "")
    if any(names[profile.width :]):
        raise SwarmsweepError(f"the header has {len(names)} names, but the rows have {profile.width} cells.")
    return [(names[i : i + 1] or [""])[0] or unnamed(i) for i in range(profile.width)]


def _could_be_header(row: list[str]) -> bool:
    """Years in a row, or the numbers of the columns."""
    numbers = [int(cell) for cell in row if cell.isdecimal() and len(cell) < 5]
    years = [number for number in numbers if 1900 <= number < 2100]
    run = numbers if len(numbers) == sum(map(bool, row)) and min(numbers, default=2) < 2 else years
    return len(run) > 2 and bool((np.diff(run) == 1).all())


def _are_sums(grid: Grid, body: Array, rows: list[int], numeric: list[int]) -> list[bool]:
    """Whether each row's numbers are the sums of the rows above: of all, or of those since the last such row."""
    columns, places = (
        Columns(Sheet([""] * len(grid.columns), [cells.take(body) for cells in grid.columns], body, False)),
        body.searchsorted(rows),
    )
    values = np.array([np.zeros(len(body)), *(v for v in map(columns.numbers, numeric[:5]) if v is not None)])
    stated, values[:, places] = values[:, places].copy(), 0
    so_far = np.nancumsum(values, axis=1)[:, places]
    equal = np.isclose(stated, so_far, 1e-4, 0) | np.isclose(stated, np.diff(so_far, prepend=0), 1e-4, 0)
    return ((equal | np.isnan(stated)).all(axis=0) & (abs(stated) > 0).any(axis=0) & (places > 1)).tolist()


def _remarks(grid: Grid, body: Array, profile: Profile, header: list[str], sheet: Sheet) -> list[int]:
    """The rows among the data that cannot be data. One that might be raises a doubt."""
    starts, names = pc.coalesce(*grid.columns).take(body), [plain(cell) for cell in header if cell]
    hashed, totals = mask(pc.starts_with(starts, "#")), mask(pc.match_substring_regex(starts, _TOTAL))
    unusual = totals | (hashed & (2 * hashed.sum() < len(body))) | np.isin(body, list(grid.odd_rows))
    unusual |= mask(pc.equal(pc.utf8_lower(starts), next(filter(None, header), "").lower()))
    remarks, ragged, labelled = [], [], []
    for index, is_total in zip(body[unusual].tolist(), totals[unusual], strict=True):
        first = next(filter(None, row := grid.row(index)))
        in_numbers = len(profile.used) > 1 and (row.index(first) in profile.numeric or not profile.fits(row))
        if [plain(cell) for cell in row if cell] == names or profile.is_comment(row) or (is_total and in_numbers):
            remarks.append(index)
        elif not profile.fits(row):
            ragged.append(index)
        elif (is_total or first.startswith("#")) and row.index(first) not in profile.numeric:
            labelled.append((index, first, row.index(first)))

    counts = Counter(first.lower() for _, first, _ in labelled)
    sums = (
        _are_sums(grid, np.setdiff1d(body, remarks + ragged), [row[0] for row in labelled], profile.numeric)
        if labelled
        else []
    )
    for (index, first, column), is_sum in zip(labelled, sums, strict=True):
        if is_sum:
            remarks.append(index)
        elif counts[first.lower()] == 1 or first.lower().startswith(("sub", "grand")):  # else it is a category
            text = f"{sheet.line_word} {grid.lines[index]} starts with {first!r}, so it may not be data"
            sheet.doubts.append(
                Doubt(text, [{"skip": [int(grid.lines[index])]}, {"keep": [sheet.key(column)]}], column)
            )
    if ragged:
        row, lines = grid.row(ragged[0]), grid.lines[ragged].tolist()
        text = f"{sheet.line_word} {lines[0]} has {len(row)} cells where the table has {profile.width}: {_quoted(row)}"
        sheet.doubts.append(
            Doubt(
                text + f" ({len(lines):,} such rows)" * (len(lines) > 1),
                [{"skip": lines}][: len(lines) <= SAMPLE_ROWS],
            )
        )
    return remarks + ragged


def _quoted(row: list[str]) -> str:
    return repr(textwrap.shorten(" ".join(row), 60, placeholder="..."))


def read_grid(grid: Grid, entry: Entry, word: str = "line") -> Sheet:
    """Each row that is left out gets a note."""
    wanted = ~np.isin(grid.lines, [*entry.skip, *grid.blank_lines])
    if not len(rows := np.flatnonzero(wanted & mask(pc.coalesce(*grid.columns).is_valid()))):
        raise SwarmsweepError("it is empty.")
    sample = [grid.row(index) for index in rows[:SAMPLE_ROWS]]
    profile, doubts = Profile(sample, len(grid.columns)), []
    at, start = _find_header(sample, profile, entry)
    if at is None and entry.header is None and start < len(sample) and _could_be_header(sample[start]):
        doubts = [
            Doubt(f"{word} {grid.lines[rows[start]]} could be a header or data", [{"header": True}, {"header": False}])
        ]
        at, start = start, start + 1
    header, end = [] if at is None else sample[at], len(rows)
    while end > start and profile.is_footer(grid.row(rows[end - 1])):
        end -= 1
    if end <= start:
        raise SwarmsweepError("it has no rows of data.")

    sheet = Sheet(_names(header, profile), grid.columns, grid.lines, bool(header), word, doubts=doubts)
    body = np.setdiff1d(rows[start:end], _remarks(grid, rows[start:end], profile, header, sheet), True)
    for index in np.setdiff1d(rows if at is None else np.delete(rows, at), body, True):
        sheet.notes.append(
            f"{word.capitalize()} {grid.lines[index]} is not data and is skipped: {_quoted(grid.row(index))}"
        )
    if len(set(np.diff(wanted.cumsum()[rows[start:end]]))) > 1:  # empty rows, and not just double spacing
        empty = np.setdiff1d(np.flatnonzero(wanted[: rows[end - 1]]), [*rows, *range(rows[start])])
        lines = grid.lines[empty].tolist()
        if len(profile.used) > 1 and not entry.lags:
            sheet.notes.append(f"These {word}s are empty and are skipped: {join_names(lines)}")
            return sheet.with_rows(body)
        body = np.union1d(body, empty)
        if "" not in (entry.missing or ()):
            text = f"{word} {lines[0]} is empty, which could be a missing value"
            sheet.doubts.append(Doubt(text, [{"missing": [""]}, {"skip": lines}]))
    return sheet.with_rows(body)
