"""What a column holds: numbers, however they are spelt, or labels."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from swarmsweep.core.arrays import Array
from swarmsweep.core.formatting import join_names
from swarmsweep.datasets.tables.sheet import MISSING, MISSING_NUMBERS, Doubt, Sheet, visible
from swarmsweep.datasets.tables.text import letters

MAX_VALUE = 1e30  # what float32 can still square and sum, once scaled
SAMPLE = 300
FEW_VALUES, MAX_MISSING_WORDS = 20, 3
_UNIT = r"^[$€£¥]\s?|\s?[%$€£¥]$"
_GROUP_MARK = r"(\d)['’ \x{00a0}\x{202f}](\d\d\d)"
_TIDYING = (("−", "-"), (r"^\((.*)\)$", r"-\1"), (r"^-[$€£¥]", "-"), (_UNIT, ""), *[(_GROUP_MARK, r"\1\2")] * 2)
_GROUPED = r"(?i)^-?([1-9]\d?\d?\.\d\d\d|\d+|nan)$"
_SPELLINGS = {
    point: rf"^[-+]?((\d+|[1-9]\d{{0,2}}([{group}]\d\d\d)+)([{point}]\d*)?|[{point}]\d+)([eE][-+]?\d+)?$"
    for point, group in (".,", ",.")
}


def mask(values: pa.Array) -> Array:
    return values.fill_null(False).to_numpy(zero_copy_only=False)


def _without(cells: pa.Array, words: Collection[str]) -> pa.Array:
    return pc.if_else(pc.is_in(pc.utf8_lower(cells), pa.array(words, pa.string())), None, cells)


def _floats(cells: pa.Array) -> Array:
    cells = cells.cast(pa.int64()) if pa.types.is_timestamp(cells.type) else cells
    return cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def _has_digits(cells: pa.Array) -> bool:
    return any((letters(part) - ord("0") < 10).any() for part in (cells[:SAMPLE], cells))


def _all_grouped(cells: pa.Array) -> bool:
    """Whether each dot could stand between thousands."""
    return bool(pc.all(pc.match_substring_regex(_without(cells, MISSING_NUMBERS), _GROUPED)).as_py())


def label_key(label: str) -> tuple[float, str]:
    """Equal for spellings of one label. Numbers sort by size, and words by the alphabet."""
    if re.fullmatch(r"[-+]?(0|[1-9]\d{0,14})([.,]\d*)?", label := visible(label)):
        return float(label.replace(",", ".")), ""
    # Letter case tells in a code, as in the genotypes Aa and AA, and not in a word.
    is_code = (len(label) < 3 and label.lower() != "no") or re.fullmatch(r"([A-Za-z])\1(([A-Za-z])\3)+", label, re.I)
    return np.inf, label if len(label) == 1 else " ".join(label.casefold().split()) + f"\0{label}" * bool(is_code)


def loose_key(label: str) -> tuple[float, str]:
    """Equal also for labels that may or may not be the same, such as `low` and `low.`"""
    number, text = label_key(unicodedata.normalize("NFKC", label.strip(".'\"") or label))
    return number, re.sub(r"(?<=[^\W\d])[ _-]+(?=\w)", "_", text.partition("\0")[0])


class Columns:
    """`missing` replaces the usual words for a missing label, and adds to those for a missing number."""

    def __init__(
        self, sheet: Sheet, decimal: str | None = None, missing: Sequence[Any] | None = None, usual: str | None = None
    ) -> None:
        """`usual` is the decimal mark where nothing in the sheet shows one."""
        self._sheet, self._decimal, self._usual = sheet, decimal, usual
        self._words = [str(each).strip().lower() for each in (MISSING if missing is None else missing)]
        self._codes = [label_key(word)[0] for word in self._words if not label_key(word)[1]]

    def _tidied(self, cells: pa.Array) -> pa.Array:
        """Without missing values, currency and per cent signs, and the marks between thousands that cannot mislead."""
        cells = _without(cells, [*MISSING_NUMBERS, *self._words])
        for pattern, replacement in _TIDYING * mask(pc.match_substring_regex(cells, r"[^-+0-9.,eE]")).any().item():
            cells = pc.replace_substring_regex(cells, pattern, replacement)
        return cells

    @staticmethod
    def _readable(cells: pa.Array) -> tuple[dict[str, Array], Counter[str]]:
        """Which cells each decimal mark can read, and how many only it can."""
        can = {mark: mask(pc.match_substring_regex(cells, pattern)) for mark, pattern in _SPELLINGS.items()}
        return can, +Counter({mark: int((can[mark] & ~can[other]).sum()) for mark, other in (".,", ",.")})

    @cached_property
    def _evidence(self) -> list[Counter[str]]:
        texts = (cells[:SAMPLE] if cells.type == pa.string() else pa.array([""]) for cells in self._sheet.columns)
        return [self._readable(self._tidied(cells))[1] for cells in texts]

    @cached_property
    def _all_evidence(self) -> Counter[str]:
        return sum(self._evidence, Counter())

    def mark(self, besides: int | None = None) -> str | None:
        """The decimal mark, if it is given or the columns agree on it."""
        marks = self._all_evidence - (Counter() if besides is None else self._evidence[besides])
        return self._decimal or (next(iter(marks)) if len(marks) == 1 else None if marks else self._usual)

    def numbers(self, index: int, required: bool = False) -> Array | None:
        """With NaN where one is missing. None if most cells are words; a few among numbers raise a doubt."""
        column = self._sheet.columns[index]
        if column.type == pa.string() and not required and not _has_digits(column):
            return None
        values = self._plain_columns[index]
        if values is None and (values := self._spelt(index, required)) is None:
            return None
        values = np.where(np.isin(values, self._codes), np.nan, values) if self._codes else values
        if len(rows := np.flatnonzero(abs(values) > MAX_VALUE)):
            spellings = column.take(rows).cast(pa.string())
            if words := _without(spellings, self._words).drop_null().unique().to_pylist():
                text = f"{self._sheet.place(rows[0], index)}: {words[0]} is beyond ±{MAX_VALUE:g}"
                self._sheet.doubts.append(Doubt(text, [{"missing": words}] * (len(words) <= MAX_MISSING_WORDS)))
            values = np.where(abs(values) > MAX_VALUE, np.nan, values)
        return values

    @cached_property
    def _plain_columns(self) -> list[Array | None]:
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            return list(pool.map(self._plain, range(len(self._sheet.columns))))

    def _plain(self, index: int) -> Array | None:
        """The quick way, for a column with nothing but a decimal mark and missing values."""
        if (cells := self._sheet.columns[index]).type != pa.string():
            return _floats(cells)
        if not _has_digits(cells):
            return None
        if pc.any(pc.match_substring(cells[:SAMPLE], ",")).as_py() and self.mark() == ",":
            swapped = cells.buffers()[2].to_pybytes().translate(bytes.maketrans(b",.", b".,"))
            cells = pa.Array.from_buffers(
                cells.type, len(cells), [*cells.buffers()[:2], pa.py_buffer(swapped)], offset=cells.offset
            )
        elif _all_grouped(cells[:SAMPLE]) and _all_grouped(cells) and self.mark(index) == ",":
            return None
        with suppress(pa.ArrowInvalid):
            _floats(cells[:SAMPLE])  # a cast that fails still reads on to the end
            return _floats(cells)
        with suppress(pa.ArrowInvalid):
            return _floats(_without(cells, MISSING_NUMBERS))
        return None

    def _spelt(self, index: int, required: bool) -> Array | None:
        sheet, cells = self._sheet, self._tidied(self._sheet.columns[index])
        present, (readable, evidence) = mask(cells.is_valid()), self._readable(cells)
        numeric = readable["."] | readable[","]
        if not required and numeric.sum() < present.sum() / 2 and len(cells.filter(numeric).unique()) < 3:
            return None
        units = pc.extract_regex(sheet.columns[index].filter(numeric), "(?P<unit>[%$€£¥]|$)").field(0).unique()
        if len(signs := sorted(units.to_pylist())) > 1 + ("" in signs and "%" not in signs):
            text = f"{sheet.title(index)} mixes numbers with {join_names(sign or 'no sign' for sign in signs)}"
            sheet.doubts.append(Doubt(text, [{"ignore": [sheet.key(index)]}, {"keep": [sheet.key(index)]}], index))
        either = readable["."] & readable[","] & mask(pc.match_substring_regex(cells, "[.,]"))
        mostly_either = either.sum() > evidence.total()  # then one slip must not rescale the rest
        mark = self.mark(index) if self._decimal or mostly_either else None
        mark = mark or (evidence.most_common(1)[0][0] if evidence else None)
        if not mark and len(rows := np.flatnonzero(either & mask(pc.match_substring(cells, ",")))):
            text = f"{sheet.place(rows[0], index)}: {cells[rows[0]]} could have a decimal comma or thousands"
            sheet.doubts.append(Doubt(text, [{"decimal": "."}, {"decimal": ","}]))
        mark = mark or "."
        if len(rows := np.flatnonzero(wrong := present & ~readable[mark])):
            words, key = sheet.columns[index].filter(wrong).unique().to_pylist(), [sheet.key(index)]
            choices = [{"missing": words}] if len(words) <= MAX_MISSING_WORDS and numeric.any() else []
            if not required and (len(cells.unique()) > FEW_VALUES or evidence):
                choices = [*choices, {"ignore": key}, {"categorical": key}]
            elif not required:  # such as 2, 3, 4 and "more"
                choices = [{"categorical": key}, *choices, {"ignore": key}]
            text = f"{sheet.place(rows[0], index)}: {words[0][:60]!r} is not a number like the others"
            sheet.doubts.append(Doubt(text + f" ({len(rows):,} such cells)" * (len(rows) > 1), choices))
            cells = pc.if_else(wrong, None, cells)
        return _floats(pc.replace_substring(pc.replace_substring(cells, "," if mark == "." else ".", ""), mark, "."))

    def labels(self, index: int, merge: bool = False, known: Collection[str] = ()) -> tuple[list[str], Array]:
        """The labels in order, and each row's index among them or NaN. The commonest spelling stands for a label."""
        exact, cells = index in self._sheet.categories, self._sheet.columns[index].cast(pa.string())
        words = set(self._words) - {*map(str.lower, known), *MISSING * exact}
        counts = Counter(
            {
                pair["values"]: pair["counts"]
                for pair in pc.value_counts(_without(cells, list(words)).drop_null()).to_pylist()
            }
        )
        keys = {text: (*(loose_key if merge else label_key)(text), "") for text in counts}
        shared = Counter(keys.values())
        for text, (number, word, _) in keys.items():  # 1 and 1.0 are one label, but 3.1 and 3.10 may be two
            if not merge and shared[number, word, ""] > 1 and (exact or (not word and number % 1)):
                keys[text] = number, word, text
        spellings = {keys[text]: visible(text) for text, _ in reversed(counts.most_common())}
        codes = {key: code for code, key in enumerate(sorted(spellings))}
        rows = pa.array([codes[key] for key in keys.values()], pa.float64()).take(
            pc.index_in(cells, pa.array(list(keys), pa.string()))
        )
        return [spellings[key] if any(key[1:]) else f"{key[0]:.15g}" for key in codes], _floats(rows)
