"""From an entry to its data set. What is certain is done and noted; what could be data is never guessed away."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from swarmsweep.core.arrays import Array
from swarmsweep.core.errors import SwarmsweepError, errors_prefixed_with
from swarmsweep.core.formatting import join_names, pluralise
from swarmsweep.core.validation import distinct
from swarmsweep.datasets.copies import count_copies
from swarmsweep.datasets.scales import check_scales
from swarmsweep.datasets.series import lagged
from swarmsweep.datasets.tables import checks
from swarmsweep.datasets.tables.columns import Columns
from swarmsweep.datasets.tables.entry import Entry
from swarmsweep.datasets.tables.held_out_file import read_with_test_rows
from swarmsweep.datasets.tables.sheet import MISSING, Doubt, Sheet, check_size
from swarmsweep.trainer.problems.network.dataset import Dataset, numbered_as_they_appear

MAX_CLASSES = 1000
MAX_AMBIGUOUS_LEVELS = 20
MIN_ROWS = 3

Column = tuple[list[str], Array]  # its labels, if it has any, and its values


class Reading(NamedTuple):
    data: Dataset
    notes: list[str]  # everything that was left out
    defaults: dict[str, Any]  # parameters that the file declares
    entry: Entry


def read_entry(entry: Entry, folder: Path, guess_task: bool = False) -> Reading:
    """With `guess_task`, a doubt about the task alone becomes a note."""
    with errors_prefixed_with(entry.path or entry.name):
        data = (reader := _Reader(entry, read_with_test_rows(entry, folder))).dataset()
        if doubts := reader.open_doubts():
            if not guess_task or len(doubts) > 1 or doubts[0].choices != _TASKS:
                raise entry.refusal(doubts)
            reader.sheet.notes.append(f"Read as classes, but a study must give the task: {doubts[0].text}.")
            entry = replace(entry, task="classification")
        if not data.input_names:
            raise SwarmsweepError(" ".join(["no column is left to be an input.", *reader.sheet.notes]))
        if len(data.inputs) < MIN_ROWS:
            raise SwarmsweepError(f"it gives {len(data.inputs)} patterns, too few to split.")
        check_size(len(data.inputs), data.coded_inputs)
        check_scales(data)
        for values in (data.inputs, data.targets):
            values += 0.0  # -0 and 0 are one value, and must give one identity
    _note_overlaps(data, reader.sheet)
    reading = Reading(
        replace(data, missing=entry.missing, decimal=reader.columns.mark()),
        reader.sheet.notes,
        reader.sheet.defaults,
        entry,
    )
    del reader
    pa.default_memory_pool().release_unused()  # else Arrow holds the cells' memory while the study runs
    return reading


def _note_overlaps(data: Dataset, sheet: Sheet) -> None:
    first_test_row = len(data.inputs) - data.test_rows
    if not data.lags and (copies := count_copies(data)):
        sheet.defaults["copies"] = "together"
        sheet.notes.append(
            f"{pluralise(copies, 'row')} repeat an earlier one. A shuffled split keeps copies on one side."
        )
        if shared := int(np.sum(data.originals[first_test_row:] < first_test_row)):
            sheet.notes.append(
                f"{pluralise(shared, 'row')} of the test file are also in training, which flatters the scores."
            )
    if data.groups is not None and (data.groups[first_test_row:] <= data.groups[:first_test_row].max()).any():
        raise SwarmsweepError(
            "Some groups lie in both the training and the test file. Mend the files, or remove group."
        )


_TASKS = [{"task": "classification"}, {"task": "regression"}]


class _Reader:
    def __init__(self, entry: Entry, sheet: Sheet) -> None:
        self._entry, self.sheet, self.columns = entry, sheet, Columns(sheet, entry.decimal, entry.missing)
        if not (targets := distinct([sheet.find(each, "target") for each in entry.target], "target") or sheet.outputs):
            raise SwarmsweepError(
                f"say which column to predict, such as the last: target = {sheet.key(sheet.filled()[-1])!r}"
            )
        declared = set(targets) <= set(sheet.outputs)
        self._task = entry.task or (sheet.task if declared else None)
        self._targets = sheet.outputs if declared and self._task == sheet.task == "classification" else targets
        self._ignored, self._kept, self._as_labels, self._merged = (
            {sheet.find(each, key) for each in getattr(entry, key)}
            for key in ("ignore", "keep", "categorical", "merge")
        )
        self._kept |= self._as_labels
        self._as_labels |= sheet.categories | self._merged
        self._missing_words: dict[int, set[str]] = {}  # the usual ones that stand among a column's labels
        self._maybe_labels: dict[int, set[str]] = {}  # those of them that are in doubt
        self._numeric: dict[int, Array] = {}

    def open_doubts(self) -> list[Doubt]:
        """`missing` replaces the usual words, so a choice that sets it names those in use too."""
        doubts = {doubt.text: doubt for doubt in self.sheet.doubts if doubt.column not in self._kept}
        words = set().union(*self._missing_words.values()) if self._entry.missing is None else set()
        if doubtful := set().union(*self._maybe_labels.values()):
            words = {word for word in words if word.lower() not in map(str.lower, doubtful)}
            places = [index for index, found in self._missing_words.items() if found - words]
            drop = {"drop_missing_targets": True} if set(places) & set(self._targets) else {}
            names = ", ".join(self.sheet.names[index] for index in places)
            text = f"{join_names(sorted(doubtful))} may be a label (first choice) or a missing value, in {names}"
            doubts[text] = Doubt(text, [{"missing": []}, {"missing": sorted(doubtful)} | drop])
        for text, (_, choices, column) in doubts.items():
            codes = [code for choice in choices for code in choice.get("missing", ()) if not isinstance(code, str)]
            others = (
                i for i, values in self._numeric.items() if codes and i != column and np.isin(values, codes).any()
            )
            if names := join_names(self.sheet.names[index] for index in others):
                doubts[text] = Doubt(f"{text} (it would then be missing in {names} too)", choices, column)
        useless = [{"ignore": [self.sheet.key(index)]} for index in self._targets]
        doubts = {text: d._replace(choices=[c for c in d.choices if c not in useless]) for text, d in doubts.items()}
        for choice in (choice for doubt in doubts.values() for choice in doubt.choices if "missing" in choice):
            choice["missing"] = list(dict.fromkeys([*choice["missing"], *sorted(words)]))
        return list(doubts.values())

    def _doubt(self, index: int, text: str, *choices: dict[str, Any]) -> None:
        self.sheet.doubts.append(
            Doubt(f"{self.sheet.title(index)} {text}", [*choices, {"keep": [self.sheet.key(index)]}], index)
        )

    def dataset(self) -> Dataset:
        sheet, lags, names = self.sheet, self._entry.lags, [self.sheet.names[index] for index in self._targets]
        classes, targets = self._read_targets()
        if not lags and len(rows := np.flatnonzero(np.isnan(targets).any(axis=1))):
            place = sheet.place(rows[0], self._targets[np.isnan(targets[rows[0]]).argmax()])
            text = f"{place}: the target is missing" + f" (in {len(rows):,} rows)" * (len(rows) > 1)
            if self._entry.drop_missing_targets:
                sheet.notes.append(f"Left out: {text}.")
                self.sheet = sheet = sheet.with_rows(np.delete(np.arange(len(targets)), rows))
                self.columns = Columns(sheet, self._entry.decimal, self._entry.missing)
                classes, targets = self._read_targets()
            elif not self._maybe_labels and not any(doubt.text.startswith(place) for doubt in sheet.doubts):
                sheet.doubts.append(Doubt(text, [{"drop_missing_targets": True}]))
        group = None if self._entry.group is None else sheet.find(self._entry.group, "group")
        others = [index for index in sheet.filled() if index not in (*self._targets, *self._ignored, group)]
        if lags:
            return self._series(targets, names, others)

        inputs = {index: column for index in others if (column := self._input(index))}
        leaks = [
            i
            for i, (labels, values) in inputs.items()
            if targets.shape[1] == 1
            and (classes or not labels)
            and checks.gives_away(values, targets[:, 0], len(classes))
        ]
        for index in leaks if len(leaks) < len(inputs) else ():
            self._doubt(index, "gives the target away", {"ignore": [sheet.key(index)]})
        labels = [column[0] for column in inputs.values()]
        values = np.array([column[1] for column in inputs.values()]).T
        input_names = distinct([sheet.names[index] for index in inputs], "the header")
        task, names = ("classification", names[-1:]) if classes else ("regression", names)
        data = Dataset(task, values, targets, input_names, names, classes, labels if any(labels) else ())
        return replace(
            data, test_rows=int(np.sum(sheet.lines < 0)), groups=None if group is None else self._groups(group)
        )

    def _groups(self, index: int) -> Array:
        codes = self.columns.labels(index)[1]
        if len(rows := np.flatnonzero(np.isnan(codes))):
            self.sheet.doubts.append(Doubt(f"{self.sheet.place(rows[0], index)}: the group is missing", []))
        return numbered_as_they_appear(codes)

    def _series(self, targets: Array, names: list[str], others: list[int]) -> Dataset:
        sheet, lags = self.sheet, self._entry.lags
        if others:
            sheet.notes.append(
                f"Unused, since a series is predicted from its own past: {join_names(sheet.names[i] for i in others)}"
            )
        if any(checks.newest_first(sheet, index) for index in others):
            sheet.notes.append("The dates run backwards, so the past would be predicted. Sort oldest first.")
        check_size(len(targets), len(lags) * len(names))
        data = lagged(targets, names, lags)
        if gaps := max(0, len(targets) - max(lags)) - len(data.inputs):
            sheet.notes.append(f"Left out: {pluralise(gaps, 'window')} with a missing value.")
        return replace(data, test_rows=len(data.inputs) - len(lagged(targets[sheet.lines > 0], names, lags).inputs))

    def _read_targets(self) -> Column:
        sheet, task, first = self.sheet, self._task, self._targets[0]
        if task == "classification" and len(self._targets) > 1:
            if self._targets != sheet.outputs:
                raise SwarmsweepError("a classification has one target column.")
            codes = np.argmax([self._numbers(index, True) for index in self._targets], axis=0)
            return [str(number + 1) for number in range(len(self._targets))], codes[:, None].astype(float)
        if task in ("regression", "series") or len(self._targets) > 1:
            return [], np.column_stack([self._numbers(index, True) for index in self._targets])
        if not task and first not in self._as_labels and (values := self.columns.numbers(first)) is not None:
            levels = np.unique(values[~np.isnan(values)])
            if (levels % 1).any() or len(levels) > MAX_AMBIGUOUS_LEVELS:
                return [], np.column_stack([self._numbers(first, True)])
            if len(levels) > 2:
                sheet.doubts.append(
                    Doubt(
                        f"the target holds {len(levels)} different whole numbers, which could be classes or amounts",
                        _TASKS,
                    )
                )
        classes, codes = self._labels(first)
        unlike_classes = not 2 <= len(classes) <= MAX_CLASSES or len(classes) > max(20, len(codes) / 2)
        if unlike_classes and not (sheet.doubts or self._maybe_labels):
            raise SwarmsweepError(
                f"the target has {len(classes):,} different values in {len(codes):,} rows, so it cannot be a class. "
                "Is it the right column, and the right task?"
            )
        counts = np.bincount(codes[~np.isnan(codes)].astype(int))
        if (rare := [name for name, count in zip(classes, counts, strict=True) if count < 3]) and not np.isnan(
            codes
        ).any():
            sheet.notes.append(f"These classes have under three rows, so training may miss them: {', '.join(rare)}")
        return classes, np.column_stack([codes])

    def _numbers(self, index: int, required: bool = False) -> Any:
        if (values := self.columns.numbers(index, required)) is not None and (
            codes := list(checks.missing_codes(values))
        ):
            drop = {"drop_missing_targets": True} if index in self._targets and not self._entry.lags else {}
            self._doubt(
                index, f"holds {join_names(codes)}, which may stand for a missing value", {"missing": codes} | drop
            )
        if values is not None:
            self._numeric[index] = values
        return values

    def _labels(self, index: int) -> Column:
        sheet, cells = self.sheet, self.sheet.columns[index]
        labels, codes = self.columns.labels(index, index in self._merged)
        if index in sheet.categories:
            return labels, codes
        words = cells.filter(np.isnan(codes)).drop_null().unique().cast(pa.string()).to_pylist()
        self._missing_words[index] = {word for word in words if word.lower() in MISSING}
        if self._entry.missing is None and (doubtful := checks.may_be_labels(cells, labels, words)):
            self._maybe_labels[index] = doubtful
        if index not in self._merged and len(labels) <= MAX_CLASSES and (alike := checks.near_duplicates(labels)):
            self._doubt(
                index, f"has labels that may be one: {join_names(map(repr, alike))}", {"merge": [sheet.key(index)]}
            )
        return labels, codes

    def _input(self, index: int) -> Column | None:
        sheet, before, kept = self.sheet, len(self.sheet.doubts), index in self._kept
        if not kept and sheet.inputs is not None and index not in sheet.inputs:
            return self._unused(index, "the file does not declare it as one")
        if not kept and checks.is_unnamed_index(sheet, index):
            return self._unused(index, "it is an index without a name")
        numbers = None if index in self._as_labels else self._numbers(index)
        labels, values = self._labels(index) if numbers is None else ([], numbers)
        doubts, dated = sheet.doubts[before:], checks.like_a_date(sheet, index)
        flag = np.isnan(values).any() and np.fmin.reduce(values) == np.fmax.reduce(values)
        if flag and kept:
            return [*(labels or [f"{np.fmin.reduce(values):.15g}"]), "(missing)"], np.isnan(values).astype(float)
        if kept or (any(doubt.column is None for doubt in doubts) and not dated):
            return labels, values
        if not (doubts or index in self._maybe_labels or np.fmin.reduce(values) < np.fmax.reduce(values)):
            if not flag:
                return self._unused(index, "it is empty" if np.isnan(values).all() else "it is constant")
            self._doubt(index, "has one value and missing cells, which may be a second", {"ignore": [sheet.key(index)]})
            return labels, values
        if reason := dated or checks.like_an_id(sheet, index, values, labels):
            del sheet.doubts[before:]  # either choice settles those too
            self._maybe_labels.pop(index, None)
            self._doubt(index, reason, {"ignore": [sheet.key(index)]})
        return labels, values

    def _unused(self, index: int, reason: str) -> Column | None:
        self.sheet.notes.append(f"Column {self.sheet.names[index]!r} is not an input: {reason}.")
        return None
