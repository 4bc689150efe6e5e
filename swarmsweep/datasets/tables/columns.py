"""What a column holds: numbers, however they are spelt, or labels."""

import re
from collections import Counter
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from swarmsweep.core.arrays import Array
from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.datasets.tables.sheet import MISSING, MISSING_NUMBERS, Sheet, visible

LARGEST = 1e30  # what float32 can still square and sum, once scaled
_UNIT = r"^[$€£¥]\s?|\s?[%$€£¥]$"
_GROUP_MARK = r"(\d)['’ \x{00a0}\x{202f}](\d\d\d)"
_TIDYING = (("−", "-"), (r"^\((.*)\)$", r"-\1"), (r"^-[$€£¥]", "-"), (_UNIT, ""), *[(_GROUP_MARK, r"\1\2")] * 2)
_GROUPED = r"^-?([1-9]\d?\d?\.\d\d\d|\d+)$"
SAMPLE = 1000


def _spelling(point: str, group: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{group}]\d\d\d)+)"
    return rf"^[-+]?({whole}([{point}]\d*)?|[{point}]\d+)([eE][-+]?\d+)?$"


_SPELLINGS = {".": _spelling(".", ","), ",": _spelling(",", ".")}


def _mask(values: pa.Array) -> Array:
    return values.fill_null(False).to_numpy(zero_copy_only=False)


def _without(cells: pa.Array, gaps: tuple[str, ...]) -> pa.Array:
    return pc.if_else(pc.is_in(pc.utf8_lower(cells), pa.array(gaps)), None, cells)


def _as_floats(cells: pa.Array) -> Array:
    """Raises ArrowInvalid unless every cell is a plainly spelt number or a gap."""
    try:
        numbers = cells.cast(pa.float64())
    except pa.ArrowInvalid:
        numbers = _without(cells, MISSING_NUMBERS).cast(pa.float64())
    return numbers.to_numpy(zero_copy_only=False)


class Columns:
    def __init__(self, sheet: Sheet, decimal: str | None = None) -> None:
        self._sheet, self._decimal = sheet, decimal

    def _tidied(self, index: int, rows: int | None = None) -> pa.Array:
        """Without gaps, currency and per cent signs, and the marks between thousands that cannot mislead."""
        cells = _without(self._sheet.columns[index][:rows], MISSING_NUMBERS)
        if not pc.any(pc.match_substring_regex(cells, r"[^-+0-9.,eE]")).as_py():
            return cells
        for pattern, replacement in _TIDYING:
            cells = pc.replace_substring_regex(cells, pattern, replacement)
        return cells

    def _readable(self, cells: pa.Array) -> dict[str, Array]:
        return {mark: _mask(pc.match_substring_regex(cells, pattern)) for mark, pattern in _SPELLINGS.items()}

    @staticmethod
    def _evidence(readable: dict[str, Array]) -> Counter[str]:
        """How many cells can be read with only one of the two decimal marks."""
        return +Counter({mark: int((readable[mark] & ~readable[other]).sum()) for mark, other in (".,", ",.")})

    @cached_property
    def _files_evidence(self) -> dict[int, Counter[str]]:
        texts = [index for index, column in enumerate(self._sheet.columns) if pa.types.is_string(column.type)]
        return {index: self._evidence(self._readable(self._tidied(index, SAMPLE))) for index in texts}

    @cached_property
    def _all_evidence(self) -> Counter[str]:
        return sum(self._files_evidence.values(), Counter())

    def _others_mark(self, index: int) -> str | None:
        """The decimal mark of the other columns, if they agree."""
        marks = self._all_evidence - self._files_evidence[index]
        return next(iter(marks)) if len(marks) == 1 else None

    def numbers(self, index: int, required: bool = False) -> Array | None:
        """With NaN for gaps. None if most of its cells are words; a few among numbers are a fault."""
        column = self._sheet.columns[index]
        values: Array | None
        if pa.types.is_string(column.type):
            try:
                values = _as_floats(column)
                cells = column.filter(~np.isnan(values)) if np.isnan(values).any() else column
                grouped = all(pc.all(pc.match_substring_regex(c, _GROUPED)).as_py() for c in (cells[:SAMPLE], cells))
                dotted = grouped and pc.any(pc.match_substring(cells, ".")).as_py()
                if dotted and (self._decimal or self._others_mark(index)) == ",":
                    values = self._spelt(index, required)
            except pa.ArrowInvalid:
                values = self._spelt(index, required)
        else:
            values = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        if values is not None and len(rows := np.flatnonzero(abs(values) > LARGEST)):
            raise SwarmsweepError(f"{self._sheet.place(rows[0], index)}: {column[rows[0]]} is beyond ±{LARGEST:g}.")
        return None if values is None else np.asarray(values, float) + 0.0

    def _spelt(self, index: int, required: bool) -> Array | None:
        cells = self._tidied(index)
        present, readable = _mask(cells.is_valid()), self._readable(cells)
        if not required and (readable["."] | readable[","]).sum() < present.sum() / 2:
            return None
        evidence = self._evidence(readable)
        either = readable["."] & readable[","]
        rows = np.flatnonzero(either)[_mask(pc.match_substring_regex(cells.filter(either), "[.,]"))]
        mark = self._decimal
        if not mark and len(rows) > evidence.total():  # one mistyped cell must not rescale all the rest
            mark = self._others_mark(index)
        if not mark and evidence:
            mark = evidence.most_common(1)[0][0]
        if not mark and (rows := rows[_mask(pc.match_substring(cells, ","))[rows]]).size:
            raise SwarmsweepError(
                f"{self._sheet.place(rows[0], index)}: {cells[rows[0]]} could have a decimal comma or a mark "
                'between thousands. Say which: decimal = "," or ".".'
            )
        mark = mark or "."
        if len(rows := np.flatnonzero(present & ~readable[mark])):
            cell = self._sheet.columns[index][rows[0]].as_py()
            hint = "" if required else " Mend it, or list the column under categorical or ignore."
            raise SwarmsweepError(
                f"{self._sheet.place(rows[0], index)}: {cell[:60]!r} is not a number like the others.{hint}"
            )
        digits = pc.replace_substring(pc.replace_substring(cells, "," if mark == "." else ".", ""), mark, ".")
        return digits.cast(pa.float64()).to_numpy(zero_copy_only=False)

    def labels(self, index: int) -> tuple[list[str], Array]:
        """The labels in order, and each row's index among them or NaN. Spellings of one label count as one."""
        cells = _without(self._sheet.columns[index].cast(pa.string()), MISSING)
        counts = Counter({pair["values"]: pair["counts"] for pair in pc.value_counts(cells.drop_null()).to_pylist()})
        spellings: dict[tuple[float, str], str] = {}
        for text, _ in counts.most_common():
            spellings.setdefault(label_key(text), visible(text))
        keys = {key: code for code, key in enumerate(sorted(spellings))}
        codes = pa.array([keys[label_key(text)] for text in counts], pa.float64())
        rows = codes.take(pc.index_in(cells, pa.array(list(counts), pa.string())))
        return [spellings[key] if key[1] else f"{key[0]:.15g}" for key in keys], rows.to_numpy(zero_copy_only=False)


def label_key(label: str) -> tuple[float, str]:
    """Numbers sort by size, and words by the alphabet. Only in a single letter does the case tell."""
    label = visible(label)
    if re.fullmatch(r"[-+]?(0|[1-9]\d{0,14})([.,]\d*)?", label):
        return float(label.replace(",", ".")), ""
    return np.inf, label if len(label) == 1 else " ".join(label.casefold().split())
