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
from swarmsweep.study import own_code, plugins
from swarmsweep.study.plugin_source import REST
from swarmsweep.trainer.model import Model
from swarmsweep.trainer.optimiser import Run
from swarmsweep.trainer.outcome import Outcome
from swarmsweep.trainer.problem import problem_for
from swarmsweep.trainer.problems.network.activations import ACTIVATIONS
from swarmsweep.trainer.problems.network.dataset import Dataset
from swarmsweep.trainer.problems.network.settings import NetworkSettings
from swarmsweep.trainer.problems.network.splits import halves, split_rows, units_of

log = logging.getLogger(__name__)


class Predictor:
    """Answers are lists by target name, with an entry for each row; None where there can be no answer."""

    def __init__(self, database: Database, run_id: str, data: Dataset | None = None) -> None:
        """`data` saves loading the run's data set again."""
        with database.read() as session:
            self._run = run = reading.finished_run(session, run_id)
            if not isinstance(run.setup.settings, NetworkSettings):
                raise SwarmsweepError(
                    f"Run {run_id} minimised a function, and has no network. `weights` gives its point."
                )
            self._data: Dataset = data or load_dataset(session, run.setup.dataset_id)
            outcome = results.load_outcome(session, run)
        self._check_code(run, outcome)
        settings = run.setup.settings.load(run.setup.settings.task, run.setup.settings)
        self.model = Model(settings, outcome.model, outcome.weights, len(self._data.classes))

    def _check_code(self, run: reading.StoredRun, outcome: Outcome) -> None:
        """Other code for an activation would make another network of the same weights."""
        plugins.load()
        settings = run.setup.settings
        if lacking := own_code.provide(settings, {settings["activation"], settings.get("output_activation", "")}):
            raise SwarmsweepError(f"Networks like {run.run_id} cannot be used here: {lacking}.")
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
        objective = problem_for(self._data, run.setup.settings).objective(
            [Run(run.setup.settings, run.seed, run.fold)], None
        )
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

    def held_out_rows(self, half: int | None = None) -> Array:
        settings = self._run.setup.settings
        assert isinstance(settings, NetworkSettings)
        rows = split_rows(self._data, settings, self._run.seed, self._run.fold)[2]
        return rows if half is None else rows[halves(rows, units_of(self._data, settings))[half]]

    def on_held_out_rows(self) -> dict[str, list[Any]]:
        """With each row's position in the data, from 0, and its true value."""
        data, rows = self._data, np.sort(self.held_out_rows())
        if not len(rows):
            raise SwarmsweepError(f"Run {self._run.run_id} trained on all rows, so none was held out.")
        actual = data.targets[rows, 0].astype(int) if data.classes else data.targets[rows]
        found: dict[str, list[Any]] = {"row": rows.tolist()}
        for word, values in (("actual", actual), ("predicted", self.model.predict(data.inputs[rows]))):
            named = self._named(values)
            found |= {word if len(named) == 1 else f"{word}_{name}": column for name, column in named.items()}
        return found | (self._probabilities(data.inputs[rows]) if data.classes else {})

    def _named(self, answers: Array) -> dict[str, list[Any]]:
        if (data := self._data).classes:
            return {data.target_names[0]: [data.classes[code] if code >= 0 else None for code in answers.tolist()]}
        return dict(zip(data.target_names, answers.T.tolist(), strict=True))

    def _probabilities(self, inputs: Array) -> dict[str, list[Any]]:
        if not self._data.classes:
            raise SwarmsweepError("only a classification has probabilities.")
        names = (f"p_{label}" for label in self._data.classes)
        return dict(zip(names, self.model.probabilities(inputs).T.tolist(), strict=True))

    def weights(self) -> dict[str, list[Any]]:
        """A row for each weight. Layers and units count from 1, and a bias unit has the value -1."""
        data, network, rows = self._data, self.model.network, []
        labels, levels = data.categories or [()] * len(data.input_names), self.model.description["levels"]
        inputs = [
            name if codes is None else f"{name}={own[code]}"
            for name, own, codes in zip(data.input_names, labels, levels, strict=True)
            for code in codes or [0]
        ]
        units = [(layer, unit + 1) for layer, size in enumerate(network.sizes[1:], 1) for unit in range(size)]
        places = [
            (layer, unit, str(source))
            for layer, unit in units
            for source in (*(inputs if layer == 1 else range(1, network.sizes[layer - 1] + 1)), "bias")
        ]
        places += [(*unit, name) for name in ("steepness", "height") * network.hidden.adaptive for unit in units]
        for member, values in enumerate(self.model.weights.tolist()):
            rows += [(member, *place, value) for place, value in zip(places, values, strict=True)]
        return dict(
            zip(("member", "layer", "unit", "input", "weight"), map(list, zip(*rows, strict=True)), strict=True)
        )

    def on_rows(self, probabilities: bool = False, **keys: Any) -> dict[str, list[Any]]:
        """`keys` are those of a study's entry that say where the rows are and how to read them."""
        data, keys = self._data, {key: value for key, value in keys.items() if value is not None}
        as_trained: dict[str, Any] = {"target": [*data.input_names, *data.target_names], "missing": data.missing}
        if data.lags:
            as_trained |= {"lags": list(data.lags), "missing": [*(data.missing or ()), ""]}
        entry = Entry.read(as_trained | {"name": "rows"} | keys)
        with errors_prefixed_with(entry.path or "The DataFrame"):
            sheet = formats.read(entry, Path())
            answers = self._answers(sheet, Columns(sheet, entry.decimal, entry.missing, data.decimal), probabilities)
            for text, choices, column in sheet.doubts:
                if column is None:
                    options = [f"--{key}" for key in ("header", "decimal") if choices and key in choices[0]]
                    raise SwarmsweepError(f"{text}." + "".join(f" Say which with {each}." for each in options))
        for note in sheet.notes:
            log.warning("%s", note)
        return answers

    def _answers(self, sheet: Sheet, columns: Columns, probabilities: bool) -> dict[str, list[Any]]:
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
        answers = self.model.predict(inputs)
        if lead:  # training never saw a window with a missing value
            answers = np.where(np.isnan(inputs).any(axis=1, keepdims=True), np.array(None), answers)
        found = {name: lead + values for name, values in self._named(answers).items()}
        return found | (self._probabilities(inputs) if probabilities else {})


def weights_of(database: Database, run_id: str) -> tuple[dict[str, list[Any]], dict[str, Any]]:
    """Columns with a row for each weight, or for each coordinate of a function's best point; and any scaling."""
    with database.read() as session:
        run = reading.finished_run(session, run_id)
        points = results.load_outcome(session, run).weights
    if isinstance(run.setup.settings, NetworkSettings):
        predictor = Predictor(database, run_id)
        return predictor.weights(), {
            name: predictor.model.description[name] for name in ("input_scale", "target_scale")
        }
    members, dimensions = np.indices(points.shape).reshape(2, -1)
    return {"member": members.tolist(), "dimension": (dimensions + 1).tolist(), "weight": points.ravel().tolist()}, {}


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
