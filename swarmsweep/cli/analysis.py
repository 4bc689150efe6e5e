"""`report`, `compare`, `plot` and `export`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from swarmsweep.api import DEFAULT_DB
from swarmsweep.cli.database import opened
from swarmsweep.cli.options import Db, Force, StudyName
from swarmsweep.cli.output import print_table
from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.core.formatting import printable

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
    str | None, typer.Option(metavar="MEASURE", help="e_g (default), e_t, rho_f, diversity, error_rate, ...")
]


class TableFormat(StrEnum):
    table = "table"
    markdown = "markdown"
    csv = "csv"
    latex = "latex"


class FileFormat(StrEnum):
    csv = "csv"
    parquet = "parquet"


def _levels(where: list[str] | None) -> dict[str, list[str]]:
    if wrong := [text for text in where or () if "=" not in text]:
        raise SwarmsweepError(f"--where takes FACTOR=LEVEL, not {wrong[0]!r}.")
    levels: dict[str, list[str]] = {}
    for factor, _, level in (text.partition("=") for text in where or ()):
        levels.setdefault(factor.strip().lower(), []).append(level.strip())
    return levels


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
    name: StudyName,
    by: By = None,
    metric: Metric = None,
    test: Annotated[
        str | None, typer.Option(help="Within a data set: signed-rank (default), mann-whitney, paired-t or t.")
    ] = None,
    correction: Annotated[str | None, typer.Option(help="holm (default), bonferroni or none.")] = None,
    control: Annotated[
        str | None, typer.Option(metavar="LEVEL", help="Test against this level, not all pairs.")
    ] = None,
    alternative: Annotated[str | None, typer.Option(help="two-sided (default), less or greater: b against a.")] = None,
    centre: Annotated[
        str | None, typer.Option(help="Across data sets, use each one's mean (default) or median.")
    ] = None,
    scale: Annotated[
        str | None, typer.Option(help="Across data sets, use log (default) ratios or raw differences.")
    ] = None,
    alpha: Annotated[float | None, typer.Option(help="The level of significance. Default: 0.05.")] = None,
    at_evaluations: Annotated[
        int | None, typer.Option(metavar="N", help="Compare at this budget, from the traces.")
    ] = None,
    equal_budgets: Annotated[bool, typer.Option(help="Compare levels at the smallest of their budgets.")] = True,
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
    from swarmsweep.analysis.results import load
    from swarmsweep.study.comparisons import read_comparison

    results = load(opened(db), name)
    options = {
        **{"by": by, "metric": metric, "test": test, "correction": correction, "control": control},
        **{
            "alternative": alternative,
            "centre": centre,
            "scale": scale,
            "alpha": alpha,
            "equal_budgets": equal_budgets,
        },
        **{"at_evaluations": at_evaluations, "datasets": datasets, "where": _levels(where)},
    }
    comparison = compare_levels(
        results, read_comparison(options, results.factors, results.datasets, results.measures, "compare")
    )

    prose = [f"{name}: {heading(comparison.spec)}", "", *sentences(comparison)]
    for line in [*prose, *(f"Note: {note}" for note in comparison.notes)]:
        typer.echo(printable(line), err=format is not TableFormat.table)
    if format is TableFormat.csv:
        print(all_tests(comparison).csv(), end="")
    for table in tables(comparison) if format is not TableFormat.csv else ():
        print(f"\n{'% ' * (format is TableFormat.latex)}{table.title}. {table.caption}\n")
        if format is TableFormat.table:
            print_table(table.header, table.rows, table.numeric)
        else:
            print(table.latex() if format is TableFormat.latex else table.markdown(), end="")
    if out:
        from swarmsweep.analysis.figures import ranks
        from swarmsweep.analysis.output import FileSet, Writer

        files = FileSet.of("comparison", results.study, results.runs["run_id"])
        with Writer.beside(results.database, force).folder(out, files) as staging:
            for item in filter(None, [*tables(comparison), ranks.chart(comparison)]):
                item.save(staging, item.name)


def plot(
    name: StudyName,
    kind: Annotated[
        str, typer.Argument(help="parallel, errors, diversity, trace, response, stability or ranks.")
    ] = "parallel",
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A .pdf, .svg or .png file; with no ending, all three. Default: KIND."),
    ] = None,
    metric: Metric = None,
    by: By = None,
    share: Annotated[float, typer.Option(help="The share of lines that `parallel` highlights.")] = 0.2,
    bottom: Annotated[bool, typer.Option("--bottom", help="Highlight the worst share, not the best.")] = False,
    datasets: Datasets = None,
    where: Where = None,
    force: Force = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Draw one figure for a paper.

    \b
    parallel   parallel coordinates over the configurations
    errors     e_t and e_g over training, with a band over seeds
    diversity  each seed's diversity over training, with the median
    trace      the same for any traced --metric, such as niches or saturation
    response   --metric against the factor --by
    stability  inertia against c2, and against c1 + c2 with the stability bounds
    ranks      the critical-difference diagram of the factor --by
    """
    from swarmsweep.analysis.figures.kinds import chart_of
    from swarmsweep.analysis.output import Writer
    from swarmsweep.analysis.results import load

    results = load(opened(db), name).select(datasets or (), _levels(where))
    chart = chart_of(results, kind, metric, by, share, not bottom)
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
    """Write a study's results and traces as CSV or Parquet files."""
    from swarmsweep.analysis.export import export as write

    for path in write(opened(db), name, out, format.value, traces, force):
        print(f"Wrote {path} ({path.stat().st_size / 1e6:,.1f} MB)")
