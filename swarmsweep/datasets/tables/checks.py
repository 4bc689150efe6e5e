"""Signs that a column is not what it seems. None of them changes the data: each raises a doubt."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from swarmsweep.core.arrays import Array
from swarmsweep.datasets.tables.columns import SAMPLE, loose_key, mask
from swarmsweep.datasets.tables.sheet import Sheet, looks_numeric, plain, unnamed

MAX_CATEGORIES = 100
MIN_ROWS_FOR_LEAK = 10

_ID_NAME = re.compile(r"(.+_)?(id|uuid)|index|idx|row(_?(no|num|number|names?))?|n[or]\.?|__.*")
_SERIAL_NAME = re.compile(r".+_(no|nr|num|number|code|key)\.?")
_PACKED_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")
_DATE_NAME = re.compile(r"(.+_)?(date|datetime|timestamp|datum)(_.+)?")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(\d{{4}}[-/]\d\d$|\d\d?/\d{{4}}$|\d{{4}}[- ]?Q[1-4]$|Q[1-4][- ]\d{{4}}$|"
    rf"\d{{1,4}}([-/.])\d\d?\2\d{{1,4}}\b|\d{{4}}-\d\d-\d\dT|\d\d?:\d\d|(\d\d?\w{{0,2}}[-. ]+)?{_MONTH}[-, ]+\d)",
    re.IGNORECASE,
)


def _first_cells(sheet: Sheet, index: int) -> list[str]:
    return [str(cell) for cell in sheet.columns[index].drop_null()[:SAMPLE].to_pylist()]


def like_a_date(sheet: Sheet, index: int) -> str | None:
    """A format that declares its types leaves no doubt."""
    if index in sheet.categories or pa.types.is_timestamp(sheet.columns[index].type):
        return None
    cells = _first_cells(sheet, index)
    dated = sum(bool(_DATE.match(cell)) and not re.fullmatch(r"\d{1,3}(\.\d{3})+", cell) for cell in cells)
    named = _DATE_NAME.fullmatch(plain(sheet.names[index])) and all(map(looks_numeric, cells))
    found = cells and (dated > len(cells) / 2 or named or all(map(_PACKED_DATE.fullmatch, cells)))
    return "holds dates or times" if found else None


def newest_first(sheet: Sheet, index: int) -> bool:
    """Only years, and dates that begin with the year, sort as text does."""
    cells = _first_cells(sheet, index)
    dated = all(re.fullmatch(r"(1[6-9]|20)\d\d([-/]\d\d.*)?", cell) for cell in cells)
    return dated and len(set(cells)) > 2 and cells == sorted(cells, reverse=True)


def is_unnamed_index(sheet: Sheet, index: int) -> bool:
    """As pandas and R write one: without a name under a header, and with no value twice or with a fraction."""
    name, cells = sheet.names[index], sheet.columns[index]
    nameless = (name == unnamed(index) and index == sheet.filled()[0]) or re.fullmatch(
        r"Unnamed: 0|__index_level_\d+__", name
    )
    fractions = (
        any(looks_numeric(cell) and not cell.removesuffix(".0").isdecimal() for cell in _first_cells(sheet, index)[:9])
        if nameless
        else False
    )
    return bool(sheet.has_header and nameless) and not fractions and len(cells.unique()) == len(cells)


def like_an_id(sheet: Sheet, index: int, values: Array, labels: list[str]) -> str | None:
    """Why the column may only tell the rows apart, if it may."""
    if (values[:SAMPLE] % 1 > 0).any() or (values % 1 > 0).any():
        return None
    present, name = values[~np.isnan(values)], sheet.names[index]
    distinct = len(np.unique(present))
    if labels:
        free = distinct > MAX_CATEGORIES or distinct > max(20, len(present) / 2) or distinct == len(values) > 4
        return f"is free text or an id, with {distinct:,} different values" if free else None
    if len(present) == len(values) > 4 and (np.diff(present) == 1).all():
        return "may only number the rows"
    leads = name == unnamed(index) and index == sheet.filled()[0] and (sheet.has_header or np.median(present) >= 1e4)
    serial = (leads or _SERIAL_NAME.fullmatch(plain(name))) and distinct > 0.9 * len(values)
    return "may be an id" if serial or _ID_NAME.fullmatch(plain(name)) or re.search(r"[a-z]I[dD]$", name) else None


def missing_codes(values: Array) -> Iterator[float]:
    """Extremes such as -999 that lie far from all other values."""
    for code in (np.fmin.reduce(values).item(), np.fmax.reduce(values).item()):
        nines = re.fullmatch(r"(-9+|99+)(\.9+)?|-999+\.\d+", f"{code:.12g}")
        if (nines or (code <= -5 and code % 1 == 0)) and len(np.unique(rest := values[abs(values - code) > 0])) > 2:
            gap, below_zero = abs(rest - code).min(), code < 0 <= rest.min()
            if (
                (gap > np.ptp(rest) or (below_zero and gap >= 5))
                if nines
                else below_zero and (values == code).sum() > 2
            ):
                yield int(code) if code % 1 == 0 else code
                yield from missing_codes(rest)
                return


def may_be_labels(cells: pa.Array, labels: list[str], missing: list[str]) -> set[str]:
    """Na is sodium. NA may mean "has none" where it is rife, or North America among other such codes."""
    share = mask(pc.equal(cells.cast(pa.string()), "NA")).mean()
    coded = share > 0.3 or all(re.fullmatch(r"[A-Z]{2,5}", label) for label in labels)
    return set(missing) & {"Na", "Nan", "Null", *["NA"] * bool(coded)}


def near_duplicates(labels: list[str]) -> list[str]:
    alike = defaultdict(list)
    for label in labels:
        alike[loose_key(label)].append(label)
    return next((group for group in alike.values() if len(group) > 1), [])


def gives_away(values: Array, target: Array, classes: int) -> bool:
    """Whether it is the target under other labels or, for numbers, in another unit."""
    for rows in (slice(SAMPLE), slice(None)):  # most columns are cleared by their first rows
        first, second = values[rows], target[rows]
        pairs = np.array([first, second])
        if (pairs := pairs[:, ~np.isnan(pairs).any(axis=0)]).shape[1] < MIN_ROWS_FOR_LEAK:
            return False
        if classes:
            alike = (
                len(Counter(map(len, (np.unique(pairs[0]), np.unique(pairs[1]), np.unique(pairs[0] + 1j * pairs[1])))))
                == 1
            )
        else:
            with np.errstate(all="ignore"):
                alike = not abs(np.corrcoef(pairs)[0, 1]) < 0.99999 and bool(np.ptp(pairs, axis=1).all())
        if not alike:
            return False
    return True
