"""`datasets`, `datasets check` and `predict`."""

import csv
import io
from pathlib import Path
from typing import Annotated

import typer

from swarmsweep.api import DEFAULT_DB
from swarmsweep.cli.database import opened
from swarmsweep.cli.options import Db, Force, RunId
from swarmsweep.cli.output import print_table
from swarmsweep.core.formatting import join_names, pluralise, printable

app = typer.Typer(rich_markup_mode=None)

DataFile = Annotated[Path, typer.Argument(metavar="FILE", help="CSV, TSV, space-aligned text, ARFF, xlsx or Parquet.")]
Header = Annotated[bool | None, typer.Option(help="Whether the first row holds names. Default: as it looks.")]
Decimal = Annotated[str | None, typer.Option(metavar="MARK", help="The decimal mark, where 1,234 is ambiguous.")]
SheetName = Annotated[str | None, typer.Option("--sheet", help="The sheet of a workbook.")]


def _columns(about: str) -> object:
    return typer.Option(metavar="COLUMN", help=f"{about} Repeatable.")


@app.callback(invoke_without_command=True)
def datasets(context: typer.Context) -> None:
    """List the built-in data sets, or check how a file of yours is read."""
    if context.invoked_subcommand:
        return
    from swarmsweep.datasets.built_in import BUILT_IN, DOWNLOADED, built_in

    def sizes(name: str) -> tuple[int | None, ...]:
        return DOWNLOADED.get(name) or (*built_in(name).inputs.shape, len(built_in(name).classes) or None)

    print_table(
        ["data set", "task", "patterns", "inputs", "classes", "hidden", "source"],
        [(name, e.task, *sizes(name), e.hidden, f"{e.about}: {e.credit}") for name, e in BUILT_IN.items()],
    )


@app.command()
def check(
    file: DataFile,
    target: Annotated[list[str], _columns("A name, or a position from 1 (-1 is the last).")],
    task: Annotated[str | None, typer.Option(help="classification, regression or series.")] = None,
    lags: Annotated[str | None, typer.Option(help="For a series: a count, or a list such as 1,7,13.")] = None,
    ignore: Annotated[list[str] | None, _columns("Leave this column out.")] = None,
    keep: Annotated[list[str] | None, _columns("Use this column even if it looks like an id or a date.")] = None,
    categorical: Annotated[list[str] | None, _columns("Read this column as labels.")] = None,
    header: Header = None,
    decimal: Decimal = None,
    sheet: SheetName = None,
) -> None:
    """Show how a file is read: rows, inputs, types, classes and missing cells."""
    import numpy as np

    from swarmsweep.datasets.tables.entry import Entry, read_entry

    steps = [int(each) if each.strip().isdecimal() else each for each in lags.split(",")] if lags else None
    given = {"path": file, "target": target, "task": task, "lags": steps[0] if steps and len(steps) == 1 else steps}
    given |= {"ignore": ignore, "keep": keep, "categorical": categorical, "header": header, "decimal": decimal}
    data, notes = read_entry(Entry.read(given | {"sheet": sheet}), Path(), guess_task=True)

    coded = f" ({data.coded_inputs} once one-hot coded)" if data.categories else ""
    size = f"{pluralise(len(data.inputs), 'row')}, {pluralise(len(data.input_names), 'input')}{coded}"
    print(f"{data.task}: {size}, {pluralise(int(np.isnan(data.inputs).sum()), 'missing cell')}\n")
    rows = []
    for role, names, values, labelled in (
        ("input", data.input_names, data.inputs, data.categories),
        ("target", data.target_names, data.targets, [data.classes] if data.classes else ()),
    ):
        for name, column, labels in zip(names, values.T, labelled or [()] * len(names), strict=True):
            present = column[~np.isnan(column)]
            if labels:
                counts = np.bincount(present.astype(int), minlength=len(labels))
                about = join_names(f"{label} ({count})" for label, count in zip(labels, counts, strict=True))
            else:
                about = f"{present.min():g} to {present.max():g}, mean {present.mean():.6g}" if len(present) else ""
            kind = "number" if not labels else "category" if role == "input" else "class"
            rows.append((name, role, kind, len(column) - len(present), about))
    print_table(["column", "role", "type", "missing", "values"], rows)
    for note in notes:
        typer.echo(printable(f"Note: {note}"), err=True)


def predict(
    run_id: RunId,
    file: DataFile,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the CSV here. Default: print it.")] = None,
    header: Header = None,
    decimal: Decimal = None,
    sheet: SheetName = None,
    force: Force = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Apply a run's network or ensemble to raw rows.

    The answers come as CSV, a row for each row of FILE, in the original labels and units.
    """
    from swarmsweep.analysis.output import Writer
    from swarmsweep.analysis.prediction import Predictor
    from swarmsweep.core.formatting import escape_formula

    answers = Predictor(database := opened(db), run_id).on_file(file, header, decimal, sheet)
    lines = [list(answers), *zip(*answers.values(), strict=True)]
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(map(escape_formula, line) for line in lines)
    if out:
        Writer.beside(database, force, file).save({out: text.getvalue().encode()})
    else:
        print(text.getvalue(), end="")
