"""A data set entry of a study file, and the data set that it makes of a sheet."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from swarmsweep.core.arrays import Array
from swarmsweep.core.errors import SwarmsweepError, errors_prefixed_with
from swarmsweep.core.parameters import Parameter
from swarmsweep.core.validation import checked, distinct, filled_list, known_name, label, table
from swarmsweep.datasets.scales import check_scales
from swarmsweep.datasets.series import lagged
from swarmsweep.datasets.tables import formats, unusable_columns
from swarmsweep.datasets.tables.columns import Columns
from swarmsweep.datasets.tables.sheet import Sheet, check_size, looks_numeric
from swarmsweep.trainer.problems.network.data import TASKS, Dataset

MAX_CLASSES = 1000
MAX_AMBIGUOUS_LEVELS = 20
MIN_PATTERNS = 3
_LAG = Parameter("lags", int, None, least=1, most=10_000)


@dataclass(frozen=True)
class Entry:
    name: str
    target: list[Any]
    path: str | None = None
    data: Any = None  # a DataFrame, from Python
    task: str | None = None
    ignore: tuple[Any, ...] = ()
    keep: tuple[Any, ...] = ()
    categorical: tuple[Any, ...] = ()
    lags: tuple[int, ...] = ()
    header: bool | None = None
    decimal: str | None = None
    sheet: str | None = None

    @classmethod
    def read(cls, value: Any) -> "Entry":
        given = {
            k: v for k, v in table(value, "datasets", [each.name for each in fields(cls)]).items() if v is not None
        }
        if ("path" in given) == ("data" in given) or "target" not in given:
            raise SwarmsweepError('A data set of your own needs a path and a target: { path = "my.csv", target = "y" }')
        if "path" in given:
            given["path"] = str(given["path"])
        given["name"] = label(given.get("name", Path(given.get("path", "data")).stem), "a data set's name")
        where = f"datasets.{given['name']}"
        for key in ("target", "ignore", "keep", "categorical"):
            if key in given and not isinstance(given[key], list):
                given[key] = [given[key]]
        filled_list(given["target"], f"{where}.target")
        if "lags" in given:
            given["lags"] = _read_lags(given["lags"], f"{where}.lags")
            given.setdefault("task", "series")
        for key, choices in (("task", TASKS), ("decimal", (".", ","))):
            if key in given:
                given[key] = known_name(given[key], choices, key, where)
        if (given.get("task") == "series") != ("lags" in given):
            raise SwarmsweepError(f"{where}: a series, and only a series, needs lags, such as lags = 4.")
        if "header" in given:
            checked(Parameter("header", bool, None), given["header"], f"{where}.header")
        return cls(**given)

    def file(self, folder: Path) -> Path | None:
        return None if self.path is None else folder / Path(self.path).expanduser()


def _read_lags(value: Any, where: str) -> tuple[int, ...]:
    if not isinstance(value, list):
        return tuple(range(checked(_LAG, value, where), 0, -1))
    return tuple(
        sorted(distinct([checked(_LAG, lag, where) for lag in filled_list(value, where)], where), reverse=True)
    )


class Reading(NamedTuple):
    data: Dataset
    notes: list[str]  # everything that was left out or guessed


def read_entry(entry: Entry, folder: Path, guess_task: bool = False) -> Reading:
    with errors_prefixed_with(entry.path or entry.name):
        if (file := entry.file(folder)) is None:
            sheet = formats.sheet_from_dataframe(entry.data)
        else:
            names = [each for each in entry.target if isinstance(each, str)]
            sheet = formats.read_file(file, names, entry.header, entry.sheet)
        data = _Reader(entry, sheet).dataset(guess_task)
        if len(data.inputs) < MIN_PATTERNS:
            raise SwarmsweepError(f"it gives {len(data.inputs)} patterns, too few to split.")
        check_size(len(data.inputs), data.coded_inputs)
        check_scales(data)
        return Reading(data, sheet.notes)


class _Reader:
    def __init__(self, entry: Entry, sheet: Sheet) -> None:
        self._entry, self._sheet, self._columns = entry, sheet, Columns(sheet, entry.decimal)
        self._targets = distinct([sheet.find(each, "target") for each in entry.target], "target")
        self._ignored, self._kept, named = (
            {sheet.find(each, key) for each in getattr(entry, key)} for key in ("ignore", "keep", "categorical")
        )
        self._kept |= named
        self._categorical = named | sheet.declared_categories

    def dataset(self, guess_task: bool) -> Dataset:
        task, names = (self._entry.task or self._task(guess_task), [self._sheet.names[i] for i in self._targets])
        if task == "classification":
            classes, targets = self._classes()
        else:
            classes, targets = (
                [],
                np.column_stack([self._whole(i, self._columns.numbers(i, True)) for i in self._targets]),
            )
        if task == "series":
            if others := [self._sheet.names[i] for i in self._candidates()]:
                self._sheet.notes.append(
                    f"A series' inputs are its own past values, so these are unused: {', '.join(others)}"
                )
            if any(unusable_columns.newest_first(self._sheet, i) for i in self._candidates()):
                self._sheet.notes.append("The dates run backwards, so the past would be predicted. Sort oldest first.")
            check_size(len(targets), len(self._entry.lags) * len(names))
            return lagged(targets, names, self._entry.lags)
        if not (inputs := {i: found for i in self._candidates() if (found := self._input(i))}):
            raise SwarmsweepError(" ".join(["no column is left to be an input.", *self._sheet.notes]))
        labels, values = zip(*inputs.values(), strict=True)
        input_names = distinct([self._sheet.names[i] for i in inputs], "the header")
        return Dataset(
            task, np.column_stack(values), targets, input_names, names, classes, labels if any(labels) else ()
        )

    def _candidates(self) -> list[int]:
        return [index for index in self._sheet.filled() if index not in self._targets and index not in self._ignored]

    def _task(self, guess: bool) -> str:
        index = self._targets[0]
        if len(self._targets) > 1:
            return "regression"
        if index in self._categorical or (values := self._columns.numbers(index)) is None:
            return "classification"
        levels = np.unique(self._whole(index, values))
        if (levels % 1).any() or len(levels) > MAX_AMBIGUOUS_LEVELS:
            return "regression"
        if len(levels) > 2:
            doubt = f"the target holds {len(levels)} different whole numbers, which could be classes or amounts."
            if not guess:
                raise SwarmsweepError(f'{doubt} Say which: task = "classification" or "regression".')
            self._sheet.notes.append(f"Read as classes, but a study must give the task: {doubt}")
        return "classification"

    def _whole(self, index: int, values: Array | None) -> Array:
        assert values is not None
        if len(rows := np.flatnonzero(np.isnan(values))):
            count = f" (as in {len(rows) - 1:,} more rows)" if len(rows) > 1 else ""
            raise SwarmsweepError(
                f"{self._sheet.place(rows[0], index)}: the target is missing{count}. Fill it in, or remove the row."
            )
        return values

    def _classes(self) -> tuple[list[str], Array]:
        if len(self._targets) > 1:
            raise SwarmsweepError("a classification has one target column.")
        (index,) = self._targets
        classes, codes = self._columns.labels(index)
        if index not in self._categorical:
            self._columns.numbers(index)  # a stray word among numbered classes must not become a class
        self._whole(index, codes)
        if len(classes) > MAX_CLASSES or len(classes) < 2 or (len(classes) > 20 and len(classes) > len(codes) / 2):
            raise SwarmsweepError(
                f"the target has {len(classes):,} different values in {len(codes):,} rows, so it cannot be a class. "
                "Is it the right column, and the right task?"
            )
        if rare := [name for name, count in zip(classes, np.bincount(codes.astype(int)), strict=True) if count < 3]:
            self._sheet.notes.append(
                f"These classes have under three rows, so training may miss them: {', '.join(rare)}"
            )
        return classes, codes[:, None]

    def _input(self, index: int) -> tuple[list[str], Array] | None:
        """The column's labels, if it has any, and its values; None if it is left out."""
        name, kept = self._sheet.names[index], index in self._kept
        reason = "it holds dates or times" if not kept and unusable_columns.holds_dates(self._sheet, index) else None
        if not reason:
            as_text = index in self._categorical or (
                not kept and unusable_columns.named_as_id(name) and self._has_words(index)
            )
            numbers = None if as_text else self._columns.numbers(index)
            labels, values = self._columns.labels(index) if numbers is None else ([], numbers)
            if kept or not (reason := unusable_columns.reason(self._sheet, index, values, labels)):
                if index not in self._categorical and sum(map(looks_numeric, labels)) > 2:
                    word = next((each for each in labels if not looks_numeric(each)), labels[0])
                    self._sheet.notes.append(
                        f"Column {name!r} is read as categories: it has numbers, but mostly words such as {word!r}."
                    )
                return labels, values
        hint = "" if reason in ("it is constant", "it is empty") else " To use it, list it under keep."
        self._sheet.notes.append(f"Column {name!r} is not an input: {reason}.{hint}")
        return None

    def _has_words(self, index: int) -> bool:
        try:
            return self._columns.numbers(index) is None
        except SwarmsweepError:
            return True
