"""What a study's report holds: the analyses that fit its shape."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from swarmsweep.analysis import (
    baselines,
    confusion,
    ensembles,
    exhibits,
    importance,
    methods,
    overfitting,
    provenance,
    summaries,
)
from swarmsweep.analysis.answer import Answer, AnsweredComparison
from swarmsweep.analysis.baselines import trivial_errors
from swarmsweep.analysis.compare import compare
from swarmsweep.analysis.comparison import heading, tables
from swarmsweep.analysis.families import EXPLORATORY, PRIMARY, planned, split_sentences
from swarmsweep.analysis.figures import curves, ranks, response, stability
from swarmsweep.analysis.figures import parallel as parallel_figure
from swarmsweep.analysis.figures.chart import Chart
from swarmsweep.analysis.importance import Importance
from swarmsweep.analysis.opening import best_configuration, opening
from swarmsweep.analysis.parallel import MAX_LINES_TO_BRUSH, for_browser, parallel
from swarmsweep.analysis.results import FOLD, StoredResults
from swarmsweep.analysis.table import Table
from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.core.formatting import pluralise
from swarmsweep.study.comparisons import EITHER_ERROR

MIN_FOR_EXTENTS = 15


@dataclass
class Section:
    title: str
    prefix: str = ""  # of its files' names
    sentences: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    items: list[Table | Chart] = field(default_factory=list)
    brushable: dict[str, Any] | None = None

    @property
    def texts(self) -> list[str]:
        """Where a symbol may stand."""
        headers = (name for item in self.items if isinstance(item, Table) for name in item.header)
        captions = (f"{item.title} {item.caption}" for item in self.items)
        return [
            self.title,
            *self.sentences,
            *self.notes,
            *(self.brushable or {}).get("columns", ()),
            *headers,
            *captions,
        ]


@dataclass
class Chapter:
    results: StoredResults
    size: str
    answers: list[Answer]
    figure: Chart | None  # the one that shows the first answer
    main_table: Table | None
    methods: str
    findings: list[str]  # exploratory ones
    sections: list[Section]
    provenance: Table
    overfitting: pd.DataFrame

    @property
    def items(self) -> list[tuple[str, Table | Chart]]:
        """Each table and figure once, with its files' stem, which holds no text of the user's."""
        leading = {item: item.name for item in (self.figure, self.main_table, self.provenance) if item}
        found = {item: section.prefix + item.name for section in self.sections for item in section.items}
        return [(stem, item) for item, stem in (leading | found).items()]


def chapter(results: StoredResults) -> Chapter:
    cells = overfitting.per_configuration(results) if "e_g" in results.measures else pd.DataFrame()
    varied, matrices = len(results.levels("config_id")) > 1, dict(confusion.matrices(results))
    tests, primary, findings = _comparisons(results)
    findings += [*[best_configuration(results)] * varied, *confusion.sentences(matrices)]
    training = Section("Over the course of training", items=[*curves.every_trace(results)])
    if len(cells):
        findings.append(overfitting.sentence(cells))
        training.items.append(overfitting.table(cells))
    sections = [_configurations(results, varied), training, *tests, _summary_tables(results, trivial_errors(results))]
    if "disagreement" in results.measures:
        sections.insert(2, Section("Ensembles (exploratory)", items=[ensembles.gain_table(results)]))
    if matrices:
        items: list[Table | Chart] = [confusion.table(n, *each, varied) for n, each in enumerate(matrices.items(), 1)]
        sections.append(Section("Confusion matrices", items=items))
    matter = _importances(results)
    if search := exhibits.of_search(results, matter):
        sections.insert(1, Section("Tuning" if results.races else "Which parameters matter", items=search))

    exhibited = [*(primary[0][1].items if primary else ()), *search, *training.items]
    comparisons = [each for each, _ in primary]
    answers, figure, table = opening(results, comparisons, matter, {item.name: item for item in exhibited})
    findings = [each for each in findings if each != answers[0].headline]
    paragraph, machines = methods.paragraph(results, comparisons, bool(matter)), provenance.table(results)
    return Chapter(results, _size(results), answers, figure, table, paragraph, findings, sections, machines, cells)


def _size(results: StoredResults) -> str:
    def some_of(column: str, noun: str) -> str:
        present, planned = len(results.levels(column)), len(results.runs[column].cat.categories)
        return f"{present:,} of " * (present < planned) + pluralise(planned, noun)

    folds, racing = results.runs[FOLD].nunique(), sum(race.runs_spent for race in results.stored_races)
    return (
        f"{pluralise(len(results.runs), 'run')}: {some_of('dataset', results.noun)}, "
        f"{some_of('config_id', 'configuration')}, "
        f"{pluralise(results.runs['seed'].nunique(), 'seed')}{f', {folds} folds' * (folds > 1)}."
        + f" The races took {racing:,} more."
        * bool(racing)
    )


def _importances(results: StoredResults) -> list[Importance]:
    """Where parameters were searched, and not merely listed."""
    if results.races or any(len(results.levels(name)) >= MIN_FOR_EXTENTS for name in results.factors):
        with suppress(SwarmsweepError):
            return importance.importances(results)
    return []


def _comparisons(results: StoredResults) -> tuple[list[Section], list[tuple[AnsweredComparison, Section]], list[str]]:
    """A section for each, the primary ones, and the exploratory findings."""
    sections, primaries, findings = [], [], []
    for number, (spec, is_primary) in enumerate(planned(results, results.declared_comparisons), start=1):
        title = heading(spec, results.label_of(spec.metric) if spec.metric in results.declared else spec.metric)
        section = Section(f"Tests: {title}", f"test{number}-{spec.metric}-by-{spec.by}-")
        sections.append(section)
        try:
            comparison = compare(results, spec)
        except SwarmsweepError as error:
            section.notes = [f"This comparison cannot be made. {error}"]
            continue
        primary, others = split_sentences(comparison, is_primary)
        section.sentences = [*(PRIMARY + each for each in primary), *(EXPLORATORY + each for each in others)]
        section.notes = [note for note in comparison.notes if note not in results.notes]
        section.items = [*filter(None, [ranks.chart(comparison)]), *tables(comparison)]
        if is_primary:
            primaries.append((comparison, section))
            section.items[:0] = exhibits.of_levels(results, comparison)
        else:
            selection = f"({title}) " * bool(spec.datasets or spec.where or spec.at_evaluations)
            findings.append(selection + comparison.answer.headline)
        if not results.declared_comparisons and comparison.measure.held_out:
            unpaired = tables(compare(results, replace(spec, test="mann_whitney")))[0]
            title = "The same without pairing: Mann-Whitney (exploratory)"
            section.items.append(replace(unpaired, name="mann-whitney", title=title))
    return sections, primaries, findings


def _configurations(results: StoredResults, varied: bool) -> Section:
    top = parallel(results)
    section = Section("Configurations", items=[parallel_figure.chart(top)])
    if len(top.rows) <= MAX_LINES_TO_BRUSH:
        section.brushable = for_browser(top)
    if not varied:
        return section
    errors = [name for name in (EITHER_ERROR, "e_g", "e_t") if name in results.measures][:2]
    many = len(results.levels("config_id")) >= MIN_FOR_EXTENTS and len(results.factors) > 1
    if many:
        section.items.append(parallel_figure.chart(parallel(results, best=False)))
    if "inertia" in results.factors and {"c1", "c2"} & set(results.factors):
        section.items.append(stability.chart(results, summaries.criterion(results)))
    elif len(results.factors) == 1:
        section.items += [response.chart(results, measure, results.factors[0]) for measure in errors]
    else:
        section.items += [response.chart(results, errors[0], factor) for factor in results.factors[:3]]
    section.items += [summaries.extremes_table(results, best) for best in (True, False)]
    section.items += [summaries.extents_table(results, best) for best in (True, False) if many]
    return section


def _summary_tables(results: StoredResults, trivial: pd.DataFrame) -> Section:
    scale = trivial.drop(columns="config_id").drop_duplicates().dropna(axis=1, how="all")
    scale = scale.reindex(columns=list(dict.fromkeys(["dataset", *scale])))
    by_dataset = scale.drop_duplicates("dataset", keep=False).set_index("dataset")  # each encoding has its own
    items: list[Table | Chart] = [
        summaries.mean_table(results, m, by_dataset.get(baselines.COLUMN_OF.get(m, m))) for m in results.measures
    ]
    caption = f"{baselines.RULE} mean_predictor is its squared error, and majority_class its error rate."
    return Section("Summary tables", items=items + [Table.of("scale", "For scale", caption, scale)] * (len(scale) > 0))
