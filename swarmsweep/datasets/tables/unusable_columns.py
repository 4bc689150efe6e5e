"""Columns that should not become inputs: a network would learn nothing from them, or learn the wrong thing."""

import re

import numpy as np

from swarmsweep.core.arrays import Array
from swarmsweep.datasets.tables.sheet import Sheet, looks_numeric, plain, unnamed

MAX_CATEGORIES = 100
MIN_FOR_FREE_TEXT = 20
SAMPLE = 200

_ID_NAME = re.compile(r"(.+_)?(id|uuid)|index|idx|row(_?(no|num|number|names?))?|n[or]\.?|unnamed:?_\d+|__.*")
_SERIAL_NAME = re.compile(r".+_(no|nr|num|number|code|key)\.?")
_PACKED_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")
_DATE_NAME = re.compile(r"(.+_)?(date|datetime|timestamp|datum)(_.+)?")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(\d{{4}}[-/]\d\d$|\d\d?/\d{{4}}$|\d{{4}}[- ]?Q[1-4]$|Q[1-4][- ]\d{{4}}$|"
    rf"\d{{1,4}}([-/.])\d\d?\2\d{{1,4}}\b|\d{{4}}-\d\d-\d\dT|\d\d?:\d\d|"
    rf"(\d\d?\w{{0,2}}[-. ]+)?{_MONTH}[-, ]+\d)",
    re.IGNORECASE,
)


def holds_dates(sheet: Sheet, index: int) -> bool:
    cells = [str(cell) for cell in sheet.columns[index].drop_null()[:SAMPLE].to_pylist()]
    dated = sum(bool(_DATE.match(cell)) and not re.fullmatch(r"\d{1,3}(\.\d{3})+", cell) for cell in cells)
    named = _DATE_NAME.fullmatch(plain(sheet.names[index])) and all(map(looks_numeric, cells))
    return bool(cells) and (dated > len(cells) / 2 or bool(named) or all(map(_PACKED_DATE.fullmatch, cells)))


def newest_first(sheet: Sheet, index: int) -> bool:
    """Only years, and dates that begin with the year, sort as text does."""
    cells = [str(cell) for cell in sheet.columns[index].drop_null()[:SAMPLE].to_pylist()]
    dated = all(re.fullmatch(r"(1[6-9]|20)\d\d([-/]\d\d.*)?", cell) for cell in cells)
    return dated and len(set(cells)) > 2 and cells == sorted(cells, reverse=True)


def named_as_id(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(plain(name)) or re.search(r"[a-z]I[dD]$", name))


def reason(sheet: Sheet, index: int, values: Array, labels: list[str]) -> str | None:
    """Why this column is better left out, if it is."""
    present = values[~np.isnan(values)]
    if len(present) and present.min() < present.max() and (present != present.round()).any():
        return None
    distinct = len(np.unique(present))
    if distinct <= 1:
        return "it is constant" if distinct else "it is empty"
    if labels:
        free = distinct > MAX_CATEGORIES or (distinct > MIN_FOR_FREE_TEXT and distinct > len(present) / 2)
        unique = distinct == len(values) > 4
        return f"it is free text or an id, with {distinct:,} different values" if free or unique else None
    name = sheet.names[index]
    counts_rows = len(present) == len(values) > 4 and (np.diff(present) == 1).all()
    leads_unnamed = (
        index == sheet.filled()[0] and name == unnamed(index) and (sheet.has_header or np.median(present) >= 1e4)
    )
    serial = leads_unnamed or _SERIAL_NAME.fullmatch(plain(name))
    if counts_rows or named_as_id(name) or (serial and distinct > 0.9 * len(values)):
        return "it numbers the rows" if counts_rows else "it looks like an id"
    return None
