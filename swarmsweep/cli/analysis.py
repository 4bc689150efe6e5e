"""`report`, `compare`, `table`, `importance`, `plot` and `export`."""

from dataclasses import fields
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from swarmsweep.api import DEFAULT_DB
from swarmsweep.cli.database import opened
from swarmsweep.cli.options import Db, Force, StudyName
from swarmsweep.cli.output import print_table
from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.core.formatting import pluralise, printable

if TYPE_CHECKING:
    from swarmsweep.analysis.table import Table

Datasets = Annotated[
    list[str] | None, typer.Option("--dataset", metavar="NAME", help="Only this data set. Repeatable.")
]
Where = Annotated[
    list[str] | None,
    typer.Option(metavar="FACTOR=LEVEL", help="Only runs at this level. Repeatable, also for one factor."),
]
By = Annotated[
    str | None, typer.Option(metavar="FACTOR", help="A factor of the study, or config_id. Default: its only one.")
]
Metric = Annotated[
    str | None, typer.Option(metavar="MEASURE", help="Such as e_g, e_t or accuracy. Default: e_g; on functions, e_t.")
]
Test = Annotated[
    str | None, typer.Option(help="Within a data set: signed-rank (default), mann-whitney, paired-t or t.")
]
Correction = Annotated[str | None, typer.Option(help="holm (default), bonferroni or none.")]
Control = Annotated[str | None, typer.Option(metavar="LEVEL", help="Test against this level, not all pairs.")]
Alternative = Annotated[str | None, typer.Option(help="two-sided (default), less or greater: b against a.")]
Centre = Annotated[str | None, typer.Option(help="Across data sets, use each one's mean (default) or median.")]
Scale = Annotated[str | None, typer.Option(help="Across data sets, use log (default) ratios or raw differences.")]
Alpha = Annotated[float | None, typer.Option(help="The level of significance. Default: 0.05.")]
AtEvaluations = Annotated[int | None, typer.Option(metavar="N", help="Compare at this budget, from the traces.")]
EqualBudgets = Annotated[
    bool | None,
    typer.Option(
        "--equal-budgets/--no-equal-budgets", help="Compare levels at the smallest of their budgets (default)."
    ),
]
ZeroBelow = Annotated[
    float | None, typer.Option(metavar="VALUE", help="Count smaller errors as 0, as CEC does below 1e-8.")
]
Others = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="Results from elsewhere: a row per run, with dataset, the factor and the measure."
    ),
]
Order = Annotated[str | None, typer.Option(metavar="A,B,C", help="The levels that come first.")]
Label = Annotated[
    list[str] | None, typer.Option("--label", metavar="NAME=LABEL", help="Show a level or data set so. Repeatable.")
]
Target = Annotated[float | None, typer.Option(metavar="VALUE", help="A value of the measure that runs should reach.")]


class TableFormat(StrEnum):
    table = "table"
    markdown = "markdown"
    csv = "csv"
    latex = "latex"


_SUFFIXES = {TableFormat.markdown: "md", TableFormat.csv: "csv", TableFormat.latex: "tex"}


class FileFormat(StrEnum):
    csv = "csv"
    parquet = "parquet"
    ioh = "ioh"


def _levels(where: list[str] | None) -> dict[str, list[str]]:
    if wrong := [text for text in where or () if "=" not in text]:
        raise SwarmsweepError(f"--where takes FACTOR=LEVEL, not {wrong[0]!r}.")
    levels: dict[str, list[str]] = {}
    for factor, _, level in (text.partition("=") for text in where or ()):
        levels.setdefault(factor.strip().lower(), []).append(level.strip())
    return levels


def _comparison_options(context: typer.Context) -> dict[str, Any]:
    from swarmsweep.study.comparisons import ComparisonSpec

    given = {option.name: context.params[option.name] for option in fields(ComparisonSpec)}
    return given | {"where": _levels(given["where"]), "datasets": list(given["datasets"] or ())}


def _print(table: Table, format: TableFormat) -> None:
    if format is TableFormat.table:
        print_table(table.header, [[text.replace("\u2007", " ") for text in row] for row in table.rows], table.numeric)
    else:
        print(table.render(_SUFFIXES[format]), end="")


def report(
    name: StudyName,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write into.")] = Path("report"),
    force: Force = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Write a study's findings, tests, tables and figures as a web page.

    DIR/index.html opens offline. Each table and figure also lies beside it, ready for a paper.
    The name `thesis` gives one report on the thesis's seven studies.
    """
    from swarmsweep.api.reports import write_report

    print(f"Report: {write_report(opened(db), name, out, force).absolute()}")


def compare(
    context: typer.Context,
    name: StudyName,
    by: By = None,
    metric: Metric = None,
    test: Test = None,
    correction: Correction = None,
    control: Control = None,
    alternative: Alternative = None,
    centre: Centre = None,
    scale: Scale = None,
    alpha: Alpha = None,
    at_evaluations: AtEvaluations = None,
    equal_budgets: EqualBudgets = None,
    zero_below: ZeroBelow = None,
    others: Others = None,
    datasets: Datasets = None,
    where: Where = None,
    format: Annotated[
        TableFormat, typer.Option(case_sensitive=False, help="csv gives every test in one table.")
    ] = TableFormat.table,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Also write the tables and the diagram here.")] = None,
    force: Force = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Test whether a factor's levels differ, within each data set and across them."""
    from swarmsweep.analysis.compare import compare as compare_levels
    from swarmsweep.analysis.comparison import all_tests, heading, sentences, tables
    from swarmsweep.analysis.requests import requested
    from swarmsweep.analysis.results import load

    results = load(opened(db), name)
    comparison = compare_levels(*requested(results, _comparison_options(context), others))

    prose = [f"{name}: {heading(comparison.spec, comparison.label)}", "", *str(comparison.answer).splitlines()]
    prose += ["", *sentences(comparison)]
    for line in [*prose, *(f"Note: {note}" for note in comparison.notes)]:
        typer.echo(printable(line), err=format is not TableFormat.table)
    if format is TableFormat.csv:
        print(all_tests(comparison).csv(), end="")
    for table in tables(comparison) if format is not TableFormat.csv else ():
        print(f"\n{'% ' * (format is TableFormat.latex)}{table.title}. {table.caption}\n")
        _print(table, format)
    if out:
        from swarmsweep.analysis.figures import ranks
        from swarmsweep.analysis.output import FileSet, Writer

        files = FileSet.of("comparison", results.study, results.runs["run_id"])
        with Writer.beside(results.database, force).folder(out, files) as staging:
            for item in filter(None, [*tables(comparison), ranks.chart(comparison)]):
                item.save(staging, item.name)


def table(
    context: typer.Context,
    name: StudyName,
    by: By = None,
    metric: Metric = None,
    control: Control = None,
    order: Order = None,
    labels: Label = None,
    others: Others = None,
    target: Target = None,
    test: Test = None,
    correction: Correction = None,
    alternative: Alternative = None,
    centre: Centre = None,
    scale: Scale = None,
    alpha: Alpha = None,
    at_evaluations: AtEvaluations = None,
    equal_budgets: EqualBudgets = None,
    zero_below: ZeroBelow = None,
    datasets: Datasets = None,
    where: Where = None,
    format: Annotated[TableFormat, typer.Option(case_sensitive=False, help="How to print it.")] = TableFormat.table,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a .tex, .md or .csv file instead.")] = None,
    force: Force = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Give a paper's main table: mean (sd), the best in bold, and +/=/- against a control.

    Options that you leave out follow the study's declared comparison. Without a control, the first level is it.
    With --target, the table has success rates and expected running times.
    """
    from swarmsweep.analysis.exhibits import table_of
    from swarmsweep.analysis.output import Writer
    from swarmsweep.analysis.results import load

    if out and out.suffix[1:].lower() not in _SUFFIXES.values():
        raise SwarmsweepError(f"{out}: a table can be a .tex, .md or .csv file.")
    results = load(opened(db), name)
    made, notes = table_of(results, _comparison_options(context), order, labels, others, target)
    if out:
        Writer.beside(results.database, force, *filter(None, [others])).save(
            {out: made.render(out.suffix[1:].lower()).encode()}
        )
        print(f"Wrote {out}")
    else:
        _print(made, format)
    for line in ["", made.caption, *(f"Note: {note}" for note in notes)]:
        typer.echo(printable(line), err=format is not TableFormat.table)


def importance(
    name: StudyName,
    metric: Metric = None,
    scale: Annotated[
        str | None, typer.Option(help="log or raw. Default: log where the worst value is 20 times the median.")
    ] = None,
    datasets: Datasets = None,
    where: Where = None,
    format: Annotated[TableFormat, typer.Option(case_sensitive=False, help="How to print it.")] = TableFormat.table,
    db: Db = DEFAULT_DB,
) -> None:
    """Show which parameters matter, in a tuned study, a Sobol study or a large grid."""
    from swarmsweep.analysis.importance import importances, table
    from swarmsweep.analysis.results import load

    results = load(opened(db), name).select(datasets or (), _levels(where))
    _print(made := table(importances(results, metric, scale)), format)
    for line in ["", made.caption, *(f"Note: {note}" for note in results.notes)]:
        typer.echo(printable(line), err=format is not TableFormat.table)


def plot(
    name: StudyName,
    kind: Annotated[str, typer.Argument(help="One of the kinds above.")] = "parallel",
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A .pdf, .svg or .png file; with no ending, all three. Default: KIND."),
    ] = None,
    metric: Metric = None,
    by: By = None,
    order: Order = None,
    labels: Label = None,
    others: Others = None,
    target: Target = None,
    share: Annotated[float, typer.Option(help="The share of lines that `parallel` highlights.")] = 0.2,
    bottom: Annotated[bool, typer.Option("--bottom", help="Highlight the worst share, not the best.")] = False,
    datasets: Datasets = None,
    where: Where = None,
    force: Force = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Draw one figure for a paper.

    \b
    convergence  --metric over the evaluations, for every level of --by
    box          the spread of --metric over runs, for every level of --by
    ecdf         the share of targets reached over the evaluations, on functions
    ranks        the critical-difference diagram of the factor --by
    parallel     parallel coordinates over the configurations
    errors       e_t and e_g over training, with a band over seeds
    diversity    each seed's diversity over training, with the median
    trace        the same for any traced --metric, such as niches or saturation
    response     --metric against the factor --by
    stability    inertia against c2, and against c1 + c2 with the stability bounds
    race         each race's best so far, against the runs spent
    importance   each parameter's and each pair's share of the variance
    dependence   --metric against each parameter, averaged over the others
    """
    from swarmsweep.analysis.figures.kinds import chart_of
    from swarmsweep.analysis.output import Writer
    from swarmsweep.analysis.results import load

    results = load(opened(db), name).select(datasets or (), _levels(where))
    chart = chart_of(
        results,
        kind,
        metric=metric,
        by=by,
        share=share,
        best=not bottom,
        order=order,
        labels=labels or None,
        others=others,
        target=target,
    )
    files = chart.files(out or Path(kind))
    Writer.beside(results.database, force).save(files)
    for path in files:
        print(f"Wrote {path}")
    print(chart.caption, *(f"Note: {note}" for note in results.notes), sep="\n")


def export(
    name: StudyName,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write into.")] = Path("export"),
    format: Annotated[FileFormat, typer.Option(case_sensitive=False, help="The files' format.")] = FileFormat.csv,
    traces: Annotated[bool, typer.Option(help="Also write a row for each run and iteration.")] = True,
    force: Force = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Write a study's results and traces as CSV or Parquet files, or its functions' runs for IOHprofiler."""
    if format is FileFormat.ioh:
        from swarmsweep.analysis import ioh_export
        from swarmsweep.analysis.results import load

        print(f"Wrote {pluralise(len(ioh_export.export(load(opened(db), name), out, force)), 'file')} into {out}")
        return
    from swarmsweep.analysis.export import export as write

    for path in write(opened(db), name, out, format.value, traces, force):
        print(f"Wrote {path} ({path.stat().st_size / 1e6:,.1f} MB)")
