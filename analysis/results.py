"""A study's finished runs as a DataFrame, with what is missing from them."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from swarmsweep.analysis import conditions
from swarmsweep.analysis.conditions import BUDGET, CUT
from swarmsweep.core.errors import SwarmsweepError, suggest
from swarmsweep.core.formatting import join_names, pluralise
from swarmsweep.core.measures import Measure
from swarmsweep.core.registry import registry
from swarmsweep.core.validation import known_name
from swarmsweep.db import columns, progress, reading, studies
from swarmsweep.db.columns import HALVES
from swarmsweep.db.connection import Database
from swarmsweep.db.reading import StoredCell
from swarmsweep.db.studies import StoredStudy
from swarmsweep.study import plugins
from swarmsweep.study.comparisons import ComparisonSpec
from swarmsweep.study.study import parse_config_id

UNORDERED = ("dataset", "config_id", "variant")  # names, even if they look like numbers
NO_MEASURES = ("seed", "fold")
FOLD = "_fold"  # no parameter can have this name
CELL, REPLICATE = ["dataset", "config_id"], ["seed", FOLD]


class NoResultsError(SwarmsweepError):
    pass


def level_text(value: Any) -> str:
    return "none" if pd.isna(value) else str(value)


def as_number(level: str) -> float | None:
    """A level's place on a number line, with "none" (no limit) at its end."""
    try:
        return math.inf if level == "none" else float(level)
    except ValueError:
        return None


@dataclass(frozen=True, eq=False)
class Results:
    """`runs` has dataset, config_id and each factor as ordered categories, then the replicate and the measures."""

    name: str
    runs: pd.DataFrame
    factors: list[str]
    declared: Mapping[str, Measure]
    missing_notes: list[str] = field(default_factory=list)  # sentences on runs that are missing

    def levels(self, column: str) -> list[str]:
        return list(self.runs[column].cat.remove_unused_categories().cat.categories)

    @property
    def datasets(self) -> list[str]:
        return self.levels("dataset")

    @cached_property
    def measures(self) -> list[str]:
        """Those that have values."""
        return [name for name in self.runs if name in self.declared and self.runs[name].notna().any()]

    @cached_property
    def mixes_encodings(self) -> bool:
        """Squared errors are then in different units, and only error rates can be compared."""
        return self.runs.groupby("dataset", observed=True)["encoded_as"].nunique().max() > 1

    @property
    def notes(self) -> list[str]:
        """What a reader must know before trusting any figure from these runs."""
        notes = list(self.missing_notes)
        if self.mixes_encodings:
            notes.append("Each encoding has its own unit for e_t and e_g, so encodings are ranked by error_rate.")
        if overflowed := int((self.runs.get("overflowed", pd.Series()) == 1).sum()):
            notes.append(
                f"{pluralise(overflowed, 'run')} overflowed or diverged. They are kept, each with its best network. "
                "An infinite value ranks last, and makes its mean infinite."
            )
        if "e_t" in self.runs and (perfect := int((self.runs["e_t"] == 0).sum())):
            notes.append(f"{pluralise(perfect, 'run')} reached e_t = 0, where rho_f is infinite or undefined.")
        sizes = self.runs.groupby(CELL, observed=True).size()
        if sizes.min() < sizes.max():
            notes.append(f"n is unequal: configurations have from {sizes.min()} to {sizes.max()} runs.")
        return notes

    @cached_property
    def means(self) -> pd.DataFrame:
        """A row per data set and configuration: its factors, n, and each measure's mean."""
        grouped = self.runs.groupby(CELL, observed=True)
        parts = [grouped[self.factors].first(), grouped.size().rename("n"), grouped[self.measures].mean()]
        return pd.concat(parts, axis=1).reset_index()

    def measure(self, name: str) -> str:
        name = known_name(name, self.declared, "measure", self.name)
        if name not in self.measures:
            raise SwarmsweepError(f"No run here has {name}. These have values: {join_names(self.measures)}.")
        return name

    def find_level(self, column: str, wanted: Any) -> str:
        levels, text = self.levels(column), level_text(wanted)
        if found := [level for level in levels if level.lower() == text.lower()]:
            return text if text in found else found[0]
        if (value := as_number(text)) is not None and value in (values := [as_number(each) for each in levels]):
            return levels[values.index(value)]
        raise SwarmsweepError(f"No finished run has {column} = {text}. {suggest(text, levels)}")

    def select(self, datasets: Collection[str] = (), where: Mapping[str, Any] | None = None) -> Self:
        keep = pd.Series(True, self.runs.index)
        if datasets:
            keep &= self.runs["dataset"].isin([self.find_level("dataset", name) for name in datasets])
        for name, level in (where or {}).items():
            factor = known_name(name, [*self.factors, "config_id"], "factor", "where")
            levels = level if isinstance(level, list) else [level]
            keep &= self.runs[factor].isin([self.find_level(factor, each) for each in levels])
        if not keep.any():
            raise SwarmsweepError("No finished run fits that selection.")
        return self if keep.all() else replace(self, runs=self.runs[keep])

    def at(self, evaluations: int, measure: str) -> "Results":
        raise SwarmsweepError("at_evaluations reads stored traces: name the study, in place of a DataFrame.")

    def cut_to(self, budgets: pd.Series, measure: str) -> pd.DataFrame:
        """`runs`, with `measure` as it stood at each run's smaller budget, where the traces allow."""
        return self.runs


@dataclass(frozen=True, eq=False, kw_only=True)
class StoredResults(Results):
    database: Database
    study: StoredStudy
    cells: Sequence[StoredCell]

    @cached_property
    def traced(self) -> list[str]:
        asked = {name for cell in self.cells for name in (cell.settings.measures or "").split(",")}
        declared = (self.declared[name] for name in self.measures)
        return [each.name for each in declared if each.traced and (each.name in asked or not each.on_request)]

    @property
    def declared_comparisons(self) -> list[ComparisonSpec]:
        return [ComparisonSpec(**options) for options in self.study.definition.get("comparisons") or ()]

    def at(self, evaluations: int, measure: str) -> Results:
        """The same runs with `measure` as it stood at a smaller budget."""
        if measure not in (traced := [*self.traced, "rho_f"]):
            raise SwarmsweepError(f"{measure} has no trace. At a budget there are {join_names(traced)}.")
        if evaluations > (least := self.runs[BUDGET].min()):
            raise SwarmsweepError(f"Some runs have a budget of only {least:,.0f} evaluations, not {evaluations:,}.")
        if evaluations < (first := int(_steps(self.runs).max())):
            raise SwarmsweepError(f"Some runs need {first:,} evaluations for their first iteration.")
        values = self._values_at(self.runs, evaluations, measure)
        return replace(self, runs=self.runs.assign(**{measure: values, BUDGET: evaluations}))

    def cut_to(self, budgets: pd.Series, measure: str) -> pd.DataFrame:
        if measure not in (*self.traced, "rho_f") or not (larger := budgets < self.runs[BUDGET]).any():
            return self.runs
        runs = self.runs.copy()
        for budget, part in runs[larger].groupby(budgets):
            values = self._values_at(part, int(budget), measure).dropna()
            runs.loc[values.index, measure], runs.loc[values.index, [BUDGET, CUT]] = values, (budget, True)
        return runs

    def _values_at(self, runs: pd.DataFrame, evaluations: int, measure: str) -> pd.Series:
        if measure == "rho_f":
            return self._values_at(runs, evaluations, "e_g") / self._values_at(runs, evaluations, "e_t")
        with self.database.read() as session:
            return runs["run_id"].map(reading.trace_values(session, self.study.id, measure, evaluations)).astype(float)


def _steps(runs: pd.DataFrame) -> pd.Series:
    return runs["evaluations_done"] / runs["iterations_done"]


def _with_spent_budgets(runs: pd.DataFrame) -> pd.DataFrame:
    """A plug-in could once spend more than it was given."""
    if "evaluations_done" not in runs or "iterations_done" not in runs:
        return runs
    overspent = runs["evaluations_done"] - 2 * _steps(runs) > runs[BUDGET]
    return runs.assign(**{BUDGET: runs[BUDGET].mask(overspent, runs["evaluations_done"])})


def _ordered(values: pd.Series, order: Sequence[str]) -> pd.Categorical:
    """Numbers by size, anything else as the study file has it."""
    levels = list(dict.fromkeys(order))
    if values.name not in UNORDERED and all(as_number(level) is not None for level in levels):
        levels.sort(key=lambda level: as_number(level) or 0)
    return pd.Categorical(values, levels, ordered=True)


def load(database: Database, name: str) -> StoredResults:
    with database.snapshot() as session:
        study = studies.find(session, name)
        cells = reading.cells(session, study.id)
        rows = reading.finished_runs(session, study.id)
        runs = pd.DataFrame.from_records(list(map(tuple, rows.all())), columns=list(rows.keys()))
        runs = runs.rename(columns={"fold": FOLD})
        declared = columns.measures(session)
        counts = progress.of_study(session, study.id)
    if runs.empty:
        raise NoResultsError(f"{name} has no results yet. `swarmsweep status` shows how far it is.")

    factors = study.definition["factors"]
    configurations = pd.DataFrame.from_dict(
        {c.position: [c.config_id, *(level_text(c.levels[f]) for f in factors)] for c in cells},
        orient="index",
        columns=["config_id", *factors],
    )
    for column in configurations:
        configurations[column] = _ordered(configurations[column], configurations[column])
    names = ["encoding", *conditions.PARAMETERS]
    settings = pd.DataFrame([[*map(cell.settings.get, names)] for cell in cells], columns=names)
    of_cells = pd.DataFrame([cell[:2] for cell in cells], columns=["dataset", "position"])
    runs = runs.merge(of_cells.assign(encoded_as=settings["encoding"]).join(conditions.of_settings(settings)))
    runs["dataset"] = _ordered(runs["dataset"], study.definition["datasets"])
    runs = runs.join(configurations, on="position").sort_values(["dataset", "position", *REPLICATE], ignore_index=True)
    runs = runs.astype({name: float for name in (*declared, *HALVES) if name in runs} | {"overflowed": bool})
    runs = _with_spent_budgets(runs)

    missing_notes = []
    if unfinished := counts.total - counts.failed - len(runs):
        missing_notes.append(
            f"The study is unfinished: {unfinished:,} of its {counts.total:,} runs have no result yet."
        )
    if counts.failed:
        missing_notes.append(
            f"{pluralise(counts.failed, 'run')} failed and cannot be counted; `status` gives the causes."
        )
    return StoredResults(name, runs, factors, declared, missing_notes, database=database, study=study, cells=cells)


def _levels_in_config_ids(runs: pd.DataFrame) -> dict[str, pd.Series]:
    """One study's rows name their own factors."""
    if "config_id" not in runs or ("study" in runs and runs["study"].nunique() > 1):
        return {}
    if runs["config_id"].isna().any():  # rows from elsewhere
        return {}
    ids = runs["config_id"].astype(str)
    found = pd.DataFrame.from_dict({key: parse_config_id(key) for key in ids.unique()}, orient="index")
    return dict(found.reindex(ids).set_axis(runs.index).items())


def _varying_parameters(runs: pd.DataFrame, by: str | None) -> dict[str, pd.Series]:
    names = [
        name for name in dict.fromkeys([by, "variant", *registry.parameters]) if name in runs and name != "config_id"
    ]
    if "evaluations" in names and "iterations" in names:  # one of the two only follows from the other
        follows = runs["evaluations"].nunique() > runs["iterations"].nunique() or by == "iterations"
        names.remove("evaluations" if follows else "iterations")
    # A parameter that a level merely lacks, as rows from elsewhere do, is no factor.
    per_level = ["dataset", *([by] if by in names else [])]
    varying = runs.groupby("dataset", observed=True)[names].nunique().max() > 1
    varying |= runs.groupby(per_level, observed=True, dropna=False)[names].nunique(dropna=False).max() > 1
    return {str(name): runs[name] for name in names if varying[name] or name == by}


def results_from_dataframe(frame: pd.DataFrame, by: str | None, metric: str) -> Results:
    """Rows like those of the `results` view. `metric` may be a column of the user's own; lower is then better."""
    plugins.load()
    own = {metric: Measure(metric)} if metric in frame and metric not in (*registry.parameters, *NO_MEASURES) else {}
    declared, runs = own | registry.measures, frame.reset_index(drop=True)
    for name in declared.keys() & set(runs):
        try:
            runs[name] = pd.to_numeric(runs[name]).astype(float)
        except (TypeError, ValueError):
            raise SwarmsweepError(f"The DataFrame's column {name} must hold numbers.") from None
    runs = _with_spent_budgets(
        runs.drop(columns=[c for c in runs if str(c).startswith("_")]).join(conditions.of_settings(runs))
    )
    runs[FOLD] = np.maximum(0, pd.factorize(runs["fold"], sort=True)[0]) if "fold" in runs and by != "fold" else 0
    levels = _levels_in_config_ids(runs)
    if missing := [name for name in ("dataset", "seed", by) if name and name not in runs and name not in levels]:
        raise SwarmsweepError(f"The DataFrame has no column {join_names(missing)}.")
    for name in ("dataset", "seed"):
        if runs[name].isna().any():
            raise SwarmsweepError(f"Some rows of the DataFrame have no {name}, so they cannot be paired.")
    if not levels or by not in (None, "config_id", *levels):
        levels = _varying_parameters(runs, by)
    texts = {name: values.astype(object).map(level_text) for name, values in levels.items()}
    config_ids = pd.Series("", runs.index).str.cat([f"{name}=" + text for name, text in texts.items()], sep=" ")
    texts |= {"dataset": runs["dataset"].astype(str), "config_id": config_ids.str.strip()}
    runs = runs.assign(encoded_as=runs.get("encoding"), **{n: _ordered(t.rename(n), t) for n, t in texts.items()})
    return Results("DataFrame", runs, list(levels), declared)
