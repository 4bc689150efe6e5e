"""Weka's ARFF, and KEEL's form of it, which also names inputs and outputs."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.datasets.tables.sheet import Sheet, check_size

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_WORDS = re.compile(rf"{_QUOTED}|%.*|[{{}}]|[^\s,{{}}%]+")
_CELLS = re.compile(
    rf"{_QUOTED}|%.*|[{{}}]|[^\s,{{}}%](?:[^,{{}}%]*[^\s,{{}}%])?"
)  # between commas, spaces may be unquoted
_DATE_PARTS = {
    "yyyy": "%Y",
    "yy": "%y",
    "MMM": "%b",
    "MM": "%m",
    "dd": "%d",
    "HH": "%H",
    "hh": "%I",
    "a": "%p",
    "mm": "%M",
    "ss": "%S",
    "'": "",
}


def _tokens(text: str, pattern: re.Pattern[str]) -> list[Any]:
    """Without their quotes and any comment. A missing value is None."""
    return [
        re.sub(r"\\(.)", lambda m: {"n": "\n", "t": "\t"}.get(m[1], m[1]), token[1:-1]).strip()
        if token[0] in "'\""
        else token
        if token not in ("?", "<null>")
        else None
        for token in pattern.findall(text)
        if token[0] != "%"
    ]


def _rows(lines: list[tuple[int, str]], blank: list[str], sheet: Sheet) -> Iterator[list[str]]:
    for number, line in lines:
        sparse = line.startswith("{")
        cells = _tokens(line, _CELLS if "," in line and not sparse else _WORDS)
        if cells[-3::2] == ["{", "}"] and len(cells) > 3:
            cells, sheet.notes[:] = cells[:-3], ["The rows' weights are not used."]
        if sparse and len(cells) % 2 == 0 and all(str(i).isdecimal() and int(i) < len(blank) for i in cells[1:-1:2]):
            given = dict(zip(map(int, cells[1:-1:2]), cells[2:-1:2], strict=True))
            cells = [given.get(index, default) for index, default in enumerate(blank)]
        elif sparse or len(cells) != len(blank):
            raise SwarmsweepError(f"line {number} does not give the {len(blank)} attributes that the file declares.")
        yield cells


def read(text: str) -> Sheet:
    lines = [
        (number, line) for number, line in enumerate(map(str.strip, text.splitlines()), 1) if line and line[0] != "%"
    ]
    data = next((i for i, (_, line) in enumerate(lines) if line.lower().startswith("@data")), len(lines))
    header = re.findall(r"(?ms)^@(\w+)(.*?)(?=^@|\Z)", "\n".join(line for _, line in lines[:data]))
    attributes = [(*_tokens(rest, _WORDS)[:2], rest) for word, rest in header if word.lower() == "attribute"]
    if not attributes or not lines[data + 1 :] or any(len(each) < 3 for each in attributes):
        raise SwarmsweepError(
            "it is not valid ARFF: it needs attributes, each with a name and a type, then @data and rows."
        )
    check_size(len(lines) - data, len(attributes))
    nominal = {
        i: _tokens(rest[rest.index("{") :], _CELLS if "," in rest else _WORDS)[1:-1]
        for i, (_, kind, rest) in enumerate(attributes)
        if kind == "{"
    }
    sheet = Sheet(
        [str(name) for name, *_ in attributes],
        [],
        np.array([number for number, _ in lines[data + 1 :]]),
        categories=set(nominal),
    )
    blank = [[*nominal.get(index, ()), "0"][0] for index in range(len(attributes))]
    for index, cells in enumerate(zip(*_rows(lines[data + 1 :], blank, sheet), strict=True)):
        sheet.columns.append(column := pa.array(cells, pa.string()))
        kind, *form = _tokens(attributes[index][2], _WORDS)[1:]
        if index in nominal and (wrong := set(cells) - {*nominal[index], None}):
            row = min(map(cells.index, wrong))
            raise SwarmsweepError(f"{sheet.place(row, index)}: {cells[row]!r} is not among its declared values.")
        if str(kind).lower() == "date":
            pattern = re.sub(
                "|".join(_DATE_PARTS), lambda part: _DATE_PARTS[part[0]], [*form, "yyyy-MM-dd'T'HH:mm:ss"][0]
            )
            sheet.columns[index] = times = pc.strptime(column, pattern, "ms", error_is_null=True)
            if len(rows := np.flatnonzero(pc.xor(times.is_null(), column.is_null()))):
                raise SwarmsweepError(
                    f"{sheet.place(rows[0], index)}: {cells[rows[0]]!r} is not a date of the form {pattern}."
                )
        elif not re.match(r"(?i)\{|numeric|real|integer|string", str(kind)):
            raise SwarmsweepError(f"{sheet.title(index)} has the type {kind!r}, which cannot be read.")

    roles = {word.lower().rstrip("s"): rest for word, rest in header}
    inputs, outputs = (
        [sheet.find(name, f"@{role}s") for name in _tokens(roles.get(role, ""), _CELLS)] for role in ("input", "output")
    )
    sheet.outputs = outputs or ([i for i in range(len(attributes)) if i not in inputs] if inputs else [])
    sheet.inputs = set(inputs or range(len(attributes))) - set(sheet.outputs) if sheet.outputs else None
    sheet.task = None if nominal.keys() & set(sheet.outputs) else "regression"
    return sheet
