"""A stored network or ensemble, applied to raw rows."""

import json
import logging
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from swarmsweep.core.arrays import Array
from swarmsweep.core.errors import SwarmsweepError, errors_prefixed_with
from swarmsweep.core.formatting import join_names
from swarmsweep.core.registry import registry
from swarmsweep.core.validation import known_name
from swarmsweep.datasets.series import windows
from swarmsweep.datasets.tables import formats
from swarmsweep.datasets.tables.columns import Columns, label_key, loose_key
from swarmsweep.datasets.tables.entry import Entry
from swarmsweep.datasets.tables.sheet import Sheet, plain
from swarmsweep.db import reading, results
from swarmsweep.db.arrays import load_dataset
from swarmsweep.db.connection import Database
from swarmsweep.study import plugins
from swarmsweep.study.plugin_source import REST
from swarmsweep.trainer.model import Model
from swarmsweep.trainer.optimiser import Run
from swarmsweep.trainer.outcome import Outcome
from swarmsweep.trainer.problem import problem_for
from swarmsweep.trainer.problems.network.activations import ACTIVATIONS

log = logging.getLogger(__name__)


class Predictor:
    """Answers are lists by target name, with an entry for each row; None where there can be no answer."""

    def __init__(self, database: Database, run_id: str) -> None:
        with database.read() as session:
            run = reading.finished_run(session, run_id)
            self._data = load_dataset(session, run.setup.dataset_id)
            outcome = results.load_outcome(session, run)
        self._model = Model(run.setup.settings, outcome.model, outcome.weights, len(self._data.classes))
        self._check_code(run, outcome)

    def _check_code(self, run: reading.StoredRun, outcome: Outcome) -> None:
        """Other code for an activation would make another network of the same weights."""
        plugins.load()
        settings = run.setup.settings
        installed = {name: plugin for (kind, name), plugin in registry.plugins.items() if kind == "activation"}
        for name in {settings["activation"], settings.get("output_activation", "")} - ACTIVATIONS.keys() - {""}:
            plugins.check_unchanged(
                name, installed[known_name(name, installed, "plug-in activation", f"Run {run.run_id}")]
            )
            then, now = settings.plugin_versions[name], installed[name].version
            if now != then and not (now.partition(REST)[0] == then and self._gives_its_stored_errors(run, outcome)):
                raise SwarmsweepError(
                    f"Run {run.run_id} was trained with the plug-in code {name}={then}, and this installation has "
                    f"{now}. Install that code again, or train anew."
                )

    def _gives_its_stored_errors(self, run: reading.StoredRun, outcome: Outcome) -> bool:
        """The evidence where a stored version covers only the plug-in's main package."""
        objective = problem_for(self._data, run.setup.settings).objective([Run(run.setup.settings, run.seed)], None)
        with np.errstate(all="ignore"):
            found = objective.solution(0, outcome.weights).measures
        return all(math.isclose(found[name] or 0, outcome.measures[name] or 0) for name in ("e_t", "e_g"))

    def typed_classes(self) -> dict[str, Any]:
        """Each label as the number or truth value that it spells; empty unless they all spell one."""
        try:
            typed = {label: json.loads(label.lower()) for label in self._data.classes}
        except ValueError:
            return {}
        return typed if all(isinstance(value, int | float) for value in typed.values()) else {}

    def on_rows(self, **keys: Any) -> dict[str, list[Any]]:
        """`keys` are those of a study's entry that say where the rows are and how to read them."""
        data, keys = self._data, {key: value for key, value in keys.items() if value is not None}
        as_trained: dict[str, Any] = {"target": [*data.input_names, *data.target_names], "missing": data.missing}
        if data.lags:
            as_trained |= {"lags": list(data.lags), "missing": [*(data.missing or ()), ""]}
        entry = Entry.read(as_trained | {"name": "rows"} | keys)
        with errors_prefixed_with(entry.path or "The DataFrame"):
            sheet = formats.read(entry, Path())
            answers = self._answers(sheet, Columns(sheet, entry.decimal, entry.missing, data.decimal))
            for text, choices, column in sheet.doubts:
                if column is None:
                    options = [f"--{key}" for key in ("header", "decimal") if choices and key in choices[0]]
                    raise SwarmsweepError(f"{text}." + "".join(f" Say which with {each}." for each in options))
        for note in sheet.notes:
            log.warning("%s", note)
        return answers

    def _answers(self, sheet: Sheet, columns: Columns) -> dict[str, list[Any]]:
        data = self._data
        lead: list[Any] = []
        if data.task == "series" and plain(data.input_names[0]) not in map(plain, sheet.names):
            series = np.column_stack([_values(sheet, columns, i, ()) for i in _locate(sheet, data.target_names)])
            if len(series) < (reach := max(data.lags)):
                raise SwarmsweepError(f"a prediction needs {reach} earlier values, and there are {len(series)}.")
            inputs, lead = windows(series, data.lags), [None] * reach
        else:
            where = _locate(sheet, data.input_names)
            labels = data.categories or [()] * len(where)
            inputs = np.column_stack([_values(sheet, columns, *each) for each in zip(where, labels, strict=True)])
        answers = self._model.predict(inputs)
        if lead:  # training never saw a window with a missing value
            answers = np.where(np.isnan(inputs).any(axis=1, keepdims=True), np.array(None), answers)
        if data.classes:
            return {data.target_names[0]: [data.classes[code] if code >= 0 else None for code in answers.tolist()]}
        return {name: lead + values for name, values in zip(data.target_names, answers.T.tolist(), strict=True)}


def _locate(sheet: Sheet, names: Sequence[str]) -> list[int]:
    """By name. Without a header: the inputs alone in their order, or the training file's own layout."""
    filled = sheet.filled()
    trained_without_header = all(name.startswith("column ") for name in names)
    if len(filled) == len(names) and (trained_without_header or not sheet.has_header):
        return filled
    if sheet.has_header and not trained_without_header:
        return [sheet.find(name, "an input is missing") for name in names]
    if trained_without_header:
        where = [int(name.removeprefix("column ")) - 1 for name in names]
        if max(where) < len(sheet.names):
            return where
    raise SwarmsweepError(f"give it a header, or exactly these {len(names)} columns: {', '.join(names)}.")


def _values(sheet: Sheet, columns: Columns, index: int, known: Sequence[str]) -> Array:
    if not known:
        return np.asarray(columns.numbers(index, True))
    labels, rows = columns.labels(index, known=known)
    exact, loose = ({key(label): code for code, label in enumerate(known)} for key in (label_key, loose_key))
    spelt = {label: code for code, label in enumerate(known)}
    codes = [spelt.get(label, exact.get(label_key(label), loose.get(loose_key(label), -1))) for label in labels]
    if new := [label for label, code in zip(labels, codes, strict=True) if code < 0]:
        sheet.notes.append(f"Column {sheet.names[index]!r} has categories that training never saw: {join_names(new)}")
    return np.array([*codes, np.nan])[np.nan_to_num(rows, nan=-1).astype(int)]
