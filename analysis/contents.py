"""What a study's report holds: the analyses that fit its shape."""

import json
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from swarmsweep.analysis import baselines, confusion, ensembles, overfitting, picking, summaries, targets
from swarmsweep.analysis.baselines import trivial_errors
from swarmsweep.analysis.compare import compare
from swarmsweep.analysis.comparison import Comparison, heading, tables
from swarmsweep.analysis.conditions import BUDGET, MEMBERS, TRAINING
from swarmsweep.analysis.families import EXPLORATORY, PRIMARY, planned, split_sentences
from swarmsweep.analysis.figures import curves, levels, ranks, response, stability
from swarmsweep.analysis.figures import parallel as parallel_figure
from swarmsweep.analysis.figures.chart import Chart
from swarmsweep.analysis.labels import Labels
from swarmsweep.analysis.main_table import main_table
from swarmsweep.analysis.parallel import MAX_LINES_TO_BRUSH, for_browser, parallel
from swarmsweep.analysis.results import FOLD, StoredResults
from swarmsweep.analysis.significance import UNDECIDED
from swarmsweep.analysis.table import Table
from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.core.formatting import format_duration, format_time, join_names, pluralise
from swarmsweep.db import reading
from swarmsweep.study.comparisons import EITHER_ERROR, usual_metric

MIN_FOR_EXTENTS = 15
MAX_LEVELS_SHOWN = 14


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
    cells = overfitting.per_configuration(results) if "e_g" in results.measures else pd.DataFrame()
    varied, trivial = len(results.levels("config_id")) > 1, trivial_errors(results)
    comparisons, findings = _comparisons(results)
    matrices = dict(confusion.matrices(results))
    findings += [*(_best(results) if varied else _only(results)), *confusion.sentences(matrices)]
    training = Section("Over the course of training", items=[*curves.every_trace(results)])
    if len(cells):
        findings.append(EXPLORATORY + overfitting.sentence(cells))
        training.items.append(overfitting.table(cells))
    sections = [_configurations(results, varied), training, *comparisons, _summary_tables(results, trivial)]
    if "disagreement" in results.measures:
        sections.insert(2, Section("Ensembles (exploratory)", items=[ensembles.gain_table(results)]))
    if matrices:
        items: list[Table | Chart] = [confusion.table(n, *each, varied) for n, each in enumerate(matrices.items(), 1)]
        sections.append(Section("Confusion matrices", items=items))
    folds = results.runs[FOLD].nunique()
    size = (
        f"{pluralise(len(results.runs), 'run')}: {pluralise(len(results.datasets), results.noun)}, "
        f"{pluralise(len(results.levels('config_id')), 'configuration')}, "
        f"{pluralise(results.runs['seed'].nunique(), 'seed')}{f', {folds} folds' * (folds > 1)}."
    )
    return Chapter(results, size, findings, sections, _provenance(results), cells)


def _comparisons(results: StoredResults) -> tuple[list[Section], list[str]]:
    sections: list[Section] = []
    findings: dict[str, list[str]] = {PRIMARY: [], EXPLORATORY: []}
    for number, (spec, is_primary) in enumerate(planned(results, results.declared_comparisons), start=1):
        section = Section(f"Tests: {heading(spec)}", f"test{number}-{spec.metric}-by-{spec.by}-")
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
        if is_primary and len(comparison.runs["level"].unique()) <= MAX_LEVELS_SHOWN:
            section.items[:0] = _exhibits(results, comparison)
        selection = f"({heading(spec)}) " * bool(spec.datasets or spec.where or spec.at_evaluations)
        findings[PRIMARY] += [PRIMARY + selection + " ".join(primary)] if primary else []
        # That too few data sets cannot decide holds for every comparison alike: the lead says it once.
        said = any(UNDECIDED in finding for finding in findings[EXPLORATORY])
        if not selection and (rest := [s for s in others if not (said and s.startswith("Across") and UNDECIDED in s)]):
            findings[EXPLORATORY].append(EXPLORATORY + " ".join(rest))
        if not results.declared_comparisons and comparison.measure.held_out:
            unpaired = tables(compare(results, replace(spec, test="mann_whitney")))[0]
            title = "The same without pairing: Mann-Whitney (exploratory)"
            section.items.append(replace(unpaired, name="mann-whitney", title=title))
    return sections, [*findings[PRIMARY], *findings[EXPLORATORY]]


def _exhibits(results: StoredResults, comparison: Comparison) -> list[Table | Chart]:
    by, metric, labels = comparison.spec.by, comparison.spec.metric, Labels()
    chosen = results.select(comparison.spec.datasets, comparison.spec.where)
    items: list[Table | Chart] = [levels.box(replace(results, runs=comparison.runs), by, metric, labels)]
    with suppress(SwarmsweepError):  # too large
        items.insert(0, main_table(results, comparison, labels))
    with suppress(SwarmsweepError):  # not traced
        items.append(levels.convergence(chosen, by, metric, labels))
    if functions := targets.with_known_optimum(chosen):
        items.append(levels.ecdf(chosen, by, "e_t", labels, None))
        items.append(targets.table(chosen.select(functions), by, "e_t", targets.FINAL_TARGET, labels))
    return items


def _best(results: StoredResults) -> list[str]:
    measure = summaries.criterion(results)
    places = summaries.rank_in_dataset(results, measure, "average").dropna()
    ranked = places.groupby(results.means["config_id"], observed=True)
    complete = ranked.mean()[ranked.size() == ranked.size().max()]
    leaders = complete.index[complete == complete.min()]
    verb = "ranks first" if len(leaders) == 1 else "tie for first"
    where = f"on {results.datasets[0]}" if len(results.datasets) == 1 else f"on average over the {results.noun}s"
    spread = results.runs.groupby("dataset", observed=True)[[BUDGET, TRAINING, MEMBERS]].nunique().max() > 1
    unequal = [
        word for word, differs in zip(("budget", "training rows", "ensemble size"), spread, strict=True) if differs
    ]
    text = f"By mean {measure}, {join_names(leaders)} {verb} {where}, which is no test"
    text += f"; the configurations differ in {join_names(unequal)}." if unequal else "."
    if "e_g" in results.measures:
        honest = join_names(f"{score:.3g} on {name}" for name, score in picking.honest_scores(results).items())
        text += " The pick flatters its held-out means."
        text += f" Picked anew for each seed and judged on other rows, the best has e_g = {honest}." * bool(honest)
    return [text]


def _only(results: StoredResults) -> list[str]:
    measure = usual_metric([name for name in results.measures if results.means[name].notna().all()])
    errors = join_names(f"{row[measure]:.3g} on {row['dataset']}" for row in results.means.to_dict("records"))
    return [f"There is one configuration, so nothing to compare. Its mean {measure} is {errors}."]


def _configurations(results: StoredResults, varied: bool) -> Section:
    top = parallel(results)
    section = Section("Configurations", items=[parallel_figure.chart(top, best=True)])
    if len(top.rows) <= MAX_LINES_TO_BRUSH:
        section.brushable = for_browser(top)
    if not varied:
        return section
    errors = [name for name in (EITHER_ERROR, "e_g", "e_t") if name in results.measures][:2]
    many = len(results.levels("config_id")) >= MIN_FOR_EXTENTS and len(results.factors) > 1
    if many:
        section.items.append(parallel_figure.chart(parallel(results, best=False), best=False))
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
