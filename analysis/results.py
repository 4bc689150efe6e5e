"""A study's finished runs as a DataFrame, with what is missing from them."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from swarmsweep.analysis import conditions, tuning
from swarmsweep.analysis.conditions import BUDGET, CUT, DIMENSIONS
from swarmsweep.analysis.tuning import RaceState
from swarmsweep.core.errors import SwarmsweepError, suggest
from swarmsweep.core.formatting import join_names, pluralise
from swarmsweep.core.measures import Measure
from swarmsweep.core.settings import Settings
from swarmsweep.core.validation import known_name
from swarmsweep.db import columns, progress, races, reading, studies
from swarmsweep.db.arrays import load_dataset
from swarmsweep.db.columns import HALVES
from swarmsweep.db.connection import Database
from swarmsweep.db.races import StoredRace
from swarmsweep.db.reading import StoredCell
from swarmsweep.db.studies import StoredStudy
from swarmsweep.study.comparisons import EITHER_ERROR, ComparisonSpec, chosen_levels
from swarmsweep.study.tune import TUNED, TUNING

UNORDERED = ("dataset", "config_id", "variant")  # names, even if they look like numbers
NAMED_ALONE = ("config_id", "variant", "algorithm")  # their levels explain themselves
NO_MEASURES = ("seed", "fold")
FOLD = "_fold"  # no parameter can have this name
CELL, REPLICATE = ["dataset", "config_id"], ["seed", FOLD]

BELOW_OPTIMUM = 1e-6
NO_FOLD = -1  # of a row from elsewhere, beside rows with folds
_EITHER = Measure(EITHER_ERROR, "error", held_out=True)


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
    outside: Sequence[str] = ()  # the levels whose results come from elsewhere

    def levels(self, column: str) -> list[str]:
        return list(self.runs[column].cat.remove_unused_categories().cat.categories)

    @property
    def datasets(self) -> list[str]:
        return self.levels("dataset")

    @cached_property
    def functions(self) -> list[str]:
        """Those of `datasets` that are functions."""
        return list(self.runs["dataset"][self.runs[DIMENSIONS].notna()].unique())

    @property
    def noun(self) -> str:
        """For one of `datasets`."""
        return "data set" if not self.functions else "function" if self.functions == self.datasets else "problem"

    def label_of(self, measure: str) -> str:
        """In words."""
        if measure == EITHER_ERROR or (measure == "e_t" and self.noun == "function"):
            return "error"
        return self.declared[measure].label or measure

    def title_of(self, measure: str) -> str:
        if measure == EITHER_ERROR:
            return "Error (of generalisation on data sets, of the best point on functions)"
        return "Error of the best point (e_t)" if self.label_of(measure) == "error" else self.declared[measure].title

    def source_of(self, measure: str, dataset: str) -> str:
        """The stored measure that `measure` stands for there."""
        return measure if measure != EITHER_ERROR else "e_t" if dataset in self.functions else "e_g"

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
            notes.append("Each encoding has its own unit for squared errors, so encodings are ranked by error_rate.")
        if overflowed := int((self.runs.get("overflowed", pd.Series()) == 1).sum()):
            notes.append(f"{pluralise(overflowed, 'run')} overflowed or diverged. They are kept, each with its best.")
            if np.isinf(self.runs[self.measures]).any(axis=None):
                notes[-1] += " An infinite value ranks last, and makes its mean infinite."
        if "e_t" in self.runs and (perfect := int((self.runs["e_t"][self.runs[DIMENSIONS].isna()] == 0).sum())):
            notes.append(f"{pluralise(perfect, 'run')} reached e_t = 0, where rho_f is infinite or undefined.")
        sizes = self.runs.groupby(CELL, observed=True).size()
        if sizes.groupby("dataset", observed=True).nunique().max() > 1:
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
        if (column, text) == (TUNING, TUNED):
            raise SwarmsweepError("No winner has been confirmed yet. `swarmsweep status` shows how far the races are.")
        raise SwarmsweepError(f"No finished run has {column} = {text}. {suggest(text, levels)}")

    def select(self, datasets: Collection[str] = (), where: Mapping[str, Any] | None = None) -> Self:
        keep = pd.Series(True, self.runs.index)
        if datasets:
            keep &= self.runs["dataset"].isin([self.find_level("dataset", name) for name in datasets])
        for name, level in (where or {}).items():
            factor = known_name(name, [*self.factors, "config_id"], "factor", "where")
            keep &= self.runs[factor].isin([self.find_level(factor, each) for each in chosen_levels(level)])
        if not keep.any():
            raise SwarmsweepError("No finished run fits that selection.")
        return self if keep.all() else replace(self, runs=self.runs[keep])

    def at(self, evaluations: int, measure: str) -> Results:
        raise SwarmsweepError("at_evaluations reads stored traces: name the study, in place of a DataFrame.")

    def has_trace(self, measure: str) -> bool:
        return False

    @property
    def settings(self) -> list[Settings]:
        """Of each cell with runs here, where they are known."""
        return []

    @property
    def declared_comparisons(self) -> list[ComparisonSpec]:
        return []

    @property
    def races(self) -> list[RaceState]:
        return []

    @property
    def not_raced(self) -> list[str]:
        """The configurations of a tuned study that have nothing to tune."""
        return []

    def cut_to(self, budgets: pd.Series, measure: str) -> pd.DataFrame:
        """`runs`, with `measure` as it stood at each run's smaller budget, where the traces allow."""
        return self.runs


@dataclass(frozen=True, eq=False, kw_only=True)
class StoredResults(Results):
    database: Database
    study: StoredStudy
    cells: Sequence[StoredCell]
    stored_races: Sequence[StoredRace] = ()

    @property
    def not_raced(self) -> list[str]:
        raced = {race.config_id for race in self.stored_races if race.rounds}
        return list(dict.fromkeys(race.config_id for race in self.stored_races if race.config_id not in raced))

    @property
    def races(self) -> list[RaceState]:
        """On the data sets that have runs here."""
        return [each for each in tuning.states(self.stored_races) if each.plan.entrants.keys() & self.datasets]

    @cached_property
    def traced(self) -> list[str]:
        asked = {name for cell in self.cells for name in (cell.settings.measures or "").split(",")}
        declared = (self.declared[name] for name in self.measures)
        return [each.name for each in declared if each.traced and (each.name in asked or not each.on_request)]

    @property
    def declared_comparisons(self) -> list[ComparisonSpec]:
        return [ComparisonSpec(**options) for options in self.study.definition.get("comparisons") or ()]

    @property
    def settings(self) -> list[Settings]:
        present = set(self.runs.groupby(CELL, observed=True).indices)
        return [cell.settings for cell in self.cells if (cell.dataset, cell.config_id) in present]

    def has_trace(self, measure: str) -> bool:
        return measure in (*self.traced, "rho_f", EITHER_ERROR)

    def at(self, evaluations: int, measure: str) -> Results:
        """The same runs with `measure` as it stood at a smaller budget."""
        if not self.has_trace(measure):
            traced = filter(self.has_trace, self.measures)
            raise SwarmsweepError(f"{measure} has no trace. At a budget there are {join_names(traced)}.")
        if self.runs["run_id"].isna().any():
            raise SwarmsweepError("Results from elsewhere have no traces, so at_evaluations cannot apply.")
        if evaluations > (least := self.runs[BUDGET].min()):
            raise SwarmsweepError(f"Some runs have a budget of only {least:,.0f} evaluations, not {evaluations:,}.")
        if evaluations < (first := int(_steps(self.runs).max())):
            raise SwarmsweepError(f"Some runs need {first:,} evaluations for their first iteration.")
        values = self._values_at(self.runs, evaluations, measure)
        return replace(self, runs=self.runs.assign(**{measure: values, BUDGET: evaluations}))

    def cut_to(self, budgets: pd.Series, measure: str) -> pd.DataFrame:
        if not self.has_trace(measure) or not (larger := budgets < self.runs[BUDGET]).any():
            return self.runs
        runs = self.runs.copy()
        for budget, part in runs[larger].groupby(budgets):
            values = self._values_at(part, int(budget), measure).dropna()
            runs.loc[values.index, measure], runs.loc[values.index, [BUDGET, CUT]] = values, (budget, True)
        return runs

    def _values_at(self, runs: pd.DataFrame, evaluations: int, measure: str) -> pd.Series:
        if measure == EITHER_ERROR:
            e_g, e_t = (self._values_at(runs, evaluations, name) for name in ("e_g", "e_t"))
            return e_g.where(runs[DIMENSIONS].isna(), e_t)
        if measure == "rho_f":
            return self._values_at(runs, evaluations, "e_g") / self._values_at(runs, evaluations, "e_t")
        with self.database.read() as session:
            return runs["run_id"].map(reading.trace_values(session, self.study.id, measure, evaluations)).astype(float)


def _steps(runs: pd.DataFrame) -> pd.Series:
    return runs["evaluations_done"] / runs["iterations_done"]


def with_spent_budgets(runs: pd.DataFrame) -> pd.DataFrame:
    """A plug-in could once spend more than it was given."""
    if "evaluations_done" not in runs or "iterations_done" not in runs:
        return runs
    overspent = runs["evaluations_done"] - 2 * _steps(runs) > runs[BUDGET]
    return runs.assign(**{BUDGET: runs[BUDGET].mask(overspent, runs["evaluations_done"])})


def with_either_error(runs: pd.DataFrame, declared: Mapping[str, Measure]) -> tuple[pd.DataFrame, dict[str, Measure]]:
    """So that one comparison can span data sets and functions."""
    functions = runs[DIMENSIONS].notna()
    if not (functions.any() and {"e_t", "e_g"} <= set(runs) and runs["e_g"].notna().any()) or EITHER_ERROR in runs:
        return runs, dict(declared)
    return runs.assign(**{EITHER_ERROR: runs["e_g"].mask(functions, runs["e_t"])}), {EITHER_ERROR: _EITHER, **declared}


def ordered_levels(values: pd.Series, order: Sequence[str]) -> pd.Categorical:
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
        counts, stored_races = progress.of_study(session, study.id), races.of_study(session, study.id)
        negative = set(runs["dataset"][runs["e_t"] < -BELOW_OPTIMUM])
        ids = {cell.dataset: cell.dataset_id for cell in cells if cell.dataset in negative}
        beaten = [name for name, key in ids.items() if load_dataset(session, key).optimum is not None]
        causes = progress.failures(session, study.id) if runs.empty else ()
    if causes and not counts.open:
        raise SwarmsweepError(f"{name} has no results, since its runs failed: {causes[0].cause}")
    if runs.empty:
        raise NoResultsError(f"{name} has no results yet. `swarmsweep status` shows how far it is.")

    factors = study.definition["factors"]
    configurations = pd.DataFrame.from_dict(
        {c.position: [c.config_id, *(level_text(c.levels.get(f)) for f in factors)] for c in cells},
        orient="index",
        columns=["config_id", *factors],
    )
    for column in configurations:
        configurations[column] = ordered_levels(configurations[column], configurations[column])
    names = ["encoding", *conditions.PARAMETERS]
    settings = pd.DataFrame([[*map(cell.settings.get, names)] for cell in cells], columns=names)
    of_cells = pd.DataFrame([cell[:2] for cell in cells], columns=["dataset", "position"])
    of_cells = of_cells.assign(encoded_as=settings["encoding"]).join(conditions.of_settings(settings))
    runs = runs.merge(of_cells.drop_duplicates(["dataset", "position"]))
    runs["dataset"] = ordered_levels(runs["dataset"], study.definition["datasets"])
    runs = runs.join(configurations, on="position").sort_values(["dataset", "position", *REPLICATE], ignore_index=True)
    runs = runs.astype({name: float for name in (*declared, *HALVES) if name in runs} | {"overflowed": bool})
    runs, declared = with_either_error(with_spent_budgets(runs), declared)

    missing_notes = [f"Runs on {name} fell below its optimum, so that value is wrong." for name in beaten]
    if unfinished := counts.open:
        missing_notes.append(
            f"The study is unfinished: {unfinished:,} of its {counts.total:,} runs have no result yet."
        )
    for column, noun in (("dataset", "on"), ("config_id", "with")):
        if absent := runs[column].cat.categories.difference(runs[column].unique(), sort=False).tolist():
            missing_notes.append(f"No run has finished {noun} {join_names(absent)}.")
    if counts.failed:
        missing_notes.append(
            f"{pluralise(counts.failed, 'run')} failed and cannot be counted; `status` gives the causes."
        )
    return StoredResults(
        name,
        runs,
        factors,
        declared,
        missing_notes,
        database=database,
        study=study,
        cells=cells,
        stored_races=stored_races,
    )
