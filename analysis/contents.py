"""What a study's report holds: the analyses that fit its shape."""

import json
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from swarmsweep.analysis import ensembles, overfitting, summaries
from swarmsweep.analysis.baselines import trivial_errors
from swarmsweep.analysis.compare import compare
from swarmsweep.analysis.comparison import heading, sentences, tables
from swarmsweep.analysis.figures import curves, ranks, response, stability
from swarmsweep.analysis.figures import parallel as parallel_figure
from swarmsweep.analysis.figures.chart import Chart
from swarmsweep.analysis.parallel import MAX_LINES_TO_BRUSH, for_browser, parallel
from swarmsweep.analysis.results import StoredResults
from swarmsweep.analysis.significance import UNDECIDED
from swarmsweep.analysis.table import Table
from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.core.formatting import format_duration, format_time, join_names, pluralise
from swarmsweep.db import reading
from swarmsweep.study.comparisons import ComparisonSpec

MAX_LEVELS_COMPARED = 24
MIN_FOR_EXTENTS = 15


@dataclass
class Section:
    title: str
    prefix: str = ""  # of its files' names
    sentences: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    items: list[Table | Chart] = field(default_factory=list)
    brushable: dict[str, Any] | None = None


@dataclass
class Chapter:
    results: StoredResults
    size: str
    findings: list[str]
    sections: list[Section]
    provenance: Table
    overfitting: pd.DataFrame
    headline_findings: int = 1  # how many stand for it in a collection's summary


def chapter(results: StoredResults) -> Chapter:
    cells = overfitting.per_configuration(results)
    varied = len(results.levels("config_id")) > 1
    comparisons, findings = _comparisons(results)
    found = Chapter(
        results,
        f"{pluralise(len(results.runs), 'run')}: {pluralise(len(results.datasets), 'data set')}, "
        f"{pluralise(len(results.levels('config_id')), 'configuration')}, "
        f"{pluralise(results.runs['seed'].nunique(), 'seed')}.",
        [*findings, *(_best(results) if varied else _only(results)), overfitting.sentence(cells)],
        [
            _configurations(results, varied),
            Section("Over the course of training", items=[*curves.every_trace(results), overfitting.table(cells)]),
            *comparisons,
            Section(
                "Summary tables", items=[*(summaries.mean_table(results, m) for m in results.measures), _scale(results)]
            ),
        ],
        _provenance(results),
        cells,
    )
    if "disagreement" in results.measures:
        found.sections.insert(2, Section("Ensembles", items=[ensembles.gain_table(results)]))
    return found


def _comparison_specs(results: StoredResults) -> list[ComparisonSpec]:
    if declared := results.study.definition.get("comparisons"):
        return [ComparisonSpec(**options) for options in declared]
    few = [name for name in results.factors if 1 < len(results.levels(name)) <= MAX_LEVELS_COMPARED]
    # A Sobol dimension never varies alone, so no test could speak of it.
    alone = [
        name
        for name in few
        if results.means.duplicated(["dataset", *(other for other in results.factors if other != name)]).any()
    ]
    metrics = ("error_rate", "train_error_rate") if results.mixes_encodings else ("e_g", "e_t")
    return [ComparisonSpec(name, metric) for name in alone for metric in metrics]


def _comparisons(results: StoredResults) -> tuple[list[Section], list[str]]:
    sections: list[Section] = []
    findings: list[str] = []
    for number, spec in enumerate(_comparison_specs(results), start=1):
        section = Section(f"Tests: {heading(spec)}", f"test{number}-{spec.metric}-by-{spec.by}-")
        sections.append(section)
        try:
            comparison = compare(results, spec)
        except SwarmsweepError as error:
            section.notes = [f"This comparison cannot be made. {error}"]
            continue
        section.sentences = sentences(comparison)
        section.notes = [note for note in comparison.notes if note not in results.notes]
        section.items = [*filter(None, [ranks.chart(comparison)]), *tables(comparison)]
        if not (spec.datasets or spec.where or spec.at_evaluations):
            # That too few data sets cannot decide holds for every comparison alike: the lead says it once.
            open_ended = [s for s in section.sentences if s.startswith("Across") and UNDECIDED in s]
            repeated = open_ended if any(UNDECIDED in finding for finding in findings) else []
            findings.append(" ".join(s for s in section.sentences if s not in repeated))
        if not results.study.definition.get("comparisons") and comparison.measure.held_out:
            unpaired = tables(compare(results, replace(spec, test="mann_whitney")))[0]
            section.items.append(replace(unpaired, name="mann-whitney", title="The same without pairing: Mann-Whitney"))
    return sections, findings


def _best(results: StoredResults) -> list[str]:
    measure = summaries.criterion(results)
    ranked = (
        summaries.rank_in_dataset(results, measure, "average")
        .dropna()
        .groupby(results.means["config_id"], observed=True)
    )
    complete = ranked.mean()[ranked.size() == ranked.size().max()]
    leaders = complete.index[complete == complete.min()]
    verb = "ranks first" if len(leaders) == 1 else "tie for first"
    where = f"on {results.datasets[0]}" if len(results.datasets) == 1 else "on average over the data sets"
    return [f"By mean {measure}, {join_names(leaders)} {verb} {where}. {summaries.selection_note(results)}"]


def _only(results: StoredResults) -> list[str]:
    errors = join_names(f"{row.e_g:.3g} on {row.dataset}" for row in results.means.itertuples())
    return [f"There is one configuration, so nothing to compare. Its mean e_g is {errors}."]


def _configurations(results: StoredResults, varied: bool) -> Section:
    top = parallel(results)
    section = Section("Configurations", items=[parallel_figure.chart(top, best=True)])
    if len(top.rows) <= MAX_LINES_TO_BRUSH:
        section.brushable = for_browser(top)
    if not varied:
        return section
    many = len(results.levels("config_id")) >= MIN_FOR_EXTENTS and len(results.factors) > 1
    if many:
        section.items.append(parallel_figure.chart(parallel(results, best=False), best=False))
    if "inertia" in results.factors and {"c1", "c2"} & set(results.factors):
        section.items.append(stability.chart(results, summaries.criterion(results)))
    elif len(results.factors) == 1:
        section.items += [response.chart(results, measure, results.factors[0]) for measure in ("e_g", "e_t")]
    else:
        section.items += [response.chart(results, "e_g", factor) for factor in results.factors[:3]]
    section.items += [summaries.extremes_table(results, best) for best in (True, False)]
    section.items += [summaries.extents_table(results, best) for best in (True, False) if many]
    return section


def _scale(results: StoredResults) -> Table:
    data = trivial_errors(results).drop(columns="config_id").drop_duplicates().dropna(axis=1, how="all")
    caption = (
        "Over all patterns: the squared error of always answering the mean, to set beside e_t and e_g, and the "
        "error rate of always answering the commonest class."
    )
    return Table.of("scale", "For scale", caption, data)


def _provenance(results: StoredResults) -> Table:
    with results.database.read() as session:
        found = reading.provenance(session, results.study.id)
        rows = [
            {
                "host": row.host,
                "processor": row.cpu,
                "versions": ", ".join(f"{name} {version}" for name, version in json.loads(row.versions).items()),
                "method": row.method_version,
                "kernel": row.kernel_version,
                "route": row.route or "",
                "runs": row.runs,
                "core time": format_duration(row.seconds),
                "finished (UTC)": f"{format_time(row.first)} to {format_time(row.last)}",
            }
            for row in found
        ]
    caption = "Who computed the runs."
    if mixed := sum(row.mixed for row in found):
        caption += f" {pluralise(mixed, 'run')} began on another processor, route or version: see resumed_from in SQL."
    return Table.of("provenance", "Provenance", caption, pd.DataFrame(rows))
