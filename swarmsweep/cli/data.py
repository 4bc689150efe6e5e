"""`datasets`, `datasets check`, `predict`, `predictions` and `weights`."""

import csv
import io
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from swarmsweep.api import DEFAULT_DB
from swarmsweep.cli.database import opened
from swarmsweep.cli.options import CodePlaces, Db, Force, RunId
from swarmsweep.cli.output import print_table
from swarmsweep.core.formatting import format_number, join_names, pluralise, printable

if TYPE_CHECKING:
    from swarmsweep.db.connection import Database

app = typer.Typer(rich_markup_mode=None)

DataFile = Annotated[
    str,
    typer.Argument(
        metavar="FILE", help="A table: text, ARFF, KEEL, PROBEN1, LIBSVM, xlsx or Parquet, also in .gz or .zip."
    ),
]
Header = Annotated[bool | None, typer.Option(help="Whether the first row holds names. Default: as it looks.")]
Decimal = Annotated[str | None, typer.Option(metavar="MARK", help="The decimal mark, where 1,234 is ambiguous.")]
SheetName = Annotated[str | None, typer.Option("--sheet", help="The sheet of a workbook.")]
Member = Annotated[str | None, typer.Option(metavar="FILE", help="The table in a .zip file that holds several.")]


def _columns(about: str) -> object:
    return typer.Option(metavar="COLUMN", help=f"{about} Repeatable.")


def _typed(value: object) -> object:
    """A negative number is a position from the end, or a code. Digits alone may be a column's name."""
    return int(value) if isinstance(value, str) and value[:1] == "-" and value[1:].isdecimal() else value


@app.callback(invoke_without_command=True)
def datasets(context: typer.Context) -> None:
    """List the built-in data sets and functions, or check how a file of yours is read."""
    if context.invoked_subcommand:
        return
    from swarmsweep.datasets.built_in import BUILT_IN, DOWNLOADED, built_in
    from swarmsweep.trainer.problems.function.classic import CLASSIC

    def sizes(name: str) -> tuple[int | None, ...]:
        return DOWNLOADED.get(name) or (*built_in(name).inputs.shape, len(built_in(name).classes) or None)

    print_table(
        ["data set", "task", "patterns", "inputs", "classes", "hidden", "source"],
        [(name, e.task, *sizes(name), e.hidden, f"{e.about}: {e.credit}") for name, e in BUILT_IN.items()],
    )
    print()
    bounds = [(name, f"{each.low:g} to {each.high:g}") for name, each in CLASSIC.items()]
    print_table(["function", "bounds"], [*bounds, ("bbob:1 to bbob:24", "-5 to 5")])


@app.command()
def check(
    context: typer.Context,
    file: DataFile,
    target: Annotated[list[str] | None, _columns("A name, or a position from 1 (-1 is the last).")] = None,
    task: Annotated[str | None, typer.Option(help="classification, regression or series.")] = None,
    lags: Annotated[str | None, typer.Option(help="For a series: a count, or a list such as 1,7,13.")] = None,
    test: Annotated[str | None, typer.Option(metavar="FILE", help="The rows that measure generalisation.")] = None,
    group: Annotated[str | None, typer.Option(metavar="COLUMN", help="Rows that share it stay on one side.")] = None,
    ignore: Annotated[list[str] | None, _columns("Leave this column out.")] = None,
    keep: Annotated[list[str] | None, _columns("Use this column as it is, whatever it looks like.")] = None,
    categorical: Annotated[list[str] | None, _columns("Read this column as labels.")] = None,
    merge: Annotated[list[str] | None, _columns("Count this column's near-duplicate labels as one.")] = None,
    missing: Annotated[
        list[str] | None, typer.Option(metavar="VALUE", help="A missing value. Repeatable; '' makes NA a label.")
    ] = None,
    skip: Annotated[list[int] | None, typer.Option(metavar="LINE", help="Leave this line out. Repeatable.")] = None,
    drop_missing_targets: Annotated[
        bool, typer.Option("--drop-missing-targets", help="Leave out the rows that have no target.")
    ] = False,
    header: Header = None,
    decimal: Decimal = None,
    sheet: SheetName = None,
    member: Member = None,
) -> None:
    """Show how a file is read, and the entry that a study needs for it.

    In place of FILE and options, give such an entry: '{ path = "my.csv", target = "y" }'.
    """
    import numpy as np

    from swarmsweep.datasets.tables.entry import Entry
    from swarmsweep.datasets.tables.reader import read_entry

    steps = [int(each) if each.strip().isdecimal() else each for each in lags.split(",")] if lags else None
    given = context.params | {"lags": steps[0] if steps and len(steps) == 1 else steps}
    given = {key: value for key, value in given.items() if value not in (None, (), []) and key != "file"}
    given |= {key: list(map(_typed, value)) for key, value in given.items() if isinstance(value, tuple | list)}
    pasted = Entry.keys_in(file) if file.startswith("{") else {"path": file}
    data, notes, defaults, entry = read_entry(Entry.read(given | pasted), Path(), guess_task=True)

    coded = f" ({data.coded_inputs} once one-hot coded)" if data.categories else ""
    size = f"{pluralise(len(data.inputs), 'row')}, {pluralise(len(data.input_names), 'input')}{coded}"
    size += f", {data.test_rows:,} rows to test" * bool(data.test_rows)
    size += "" if data.groups is None else f", {pluralise(data.groups.max() + 1, 'group')}"
    print(f"{data.task}: {size}, {pluralise(int(np.isnan(data.inputs).sum()), 'missing cell')}\n")
    rows = []
    for role, names, values, labelled in (
        ("input", data.input_names, data.inputs, data.categories),
        ("target", data.target_names, data.targets, [data.classes] if data.classes else ()),
    ):
        for name, column, labels in zip(names, values.T, labelled or [()] * len(names), strict=True):
            present = column[~gaps] if (gaps := np.isnan(column)).any() else column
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
    if defaults:
        print(
            "\nThe file sets the defaults "
            + ", ".join(f"{key} = {format_number(value)}" for key, value in defaults.items())
        )
    print(f"\ndatasets = [{printable(entry.as_toml())}]")


Out = Annotated[Path | None, typer.Option(metavar="FILE", help="Write the CSV here. Default: print it.")]


def predict(
    run_id: RunId,
    file: DataFile,
    out: Out = None,
    probabilities: Annotated[bool, typer.Option("--probabilities", help="Add p_CLASS for each class.")] = False,
    header: Header = None,
    decimal: Decimal = None,
    sheet: SheetName = None,
    member: Member = None,
    force: Force = False,
    code: CodePlaces = None,
    db: Db = DEFAULT_DB,
) -> None:
    """Apply a run's network or ensemble to raw rows.

    The answers come as CSV, a row for each row of FILE, in the original labels and units.
    """
    from swarmsweep.analysis.prediction import Predictor

    predictor = Predictor(database := _opened_with(db, code), run_id)
    answers = predictor.on_rows(probabilities, path=file, header=header, decimal=decimal, sheet=sheet, member=member)
    _write_csv(answers, out, database, force, Path(file))


def predictions(
    run_id: RunId, out: Out = None, force: Force = False, code: CodePlaces = None, db: Db = DEFAULT_DB
) -> None:
    """Give a run's answers on its held-out rows as CSV, with the truth and any probabilities."""
    from swarmsweep.analysis.prediction import Predictor

    _write_csv(Predictor(database := _opened_with(db, code), run_id).on_held_out_rows(), out, database, force)


def weights(run_id: RunId, out: Out = None, force: Force = False, code: CodePlaces = None, db: Db = DEFAULT_DB) -> None:
    """Give a run's weights as CSV, a row for each. They work on scaled values. On a function, its best point."""
    from swarmsweep.analysis.prediction import weights_of

    _write_csv(weights_of(database := _opened_with(db, code), run_id)[0], out, database, force)


def _opened_with(db: str, code: list[Path] | None) -> Database:
    from swarmsweep.study import own_code

    own_code.look_in(code)
    return opened(db)


def _write_csv(columns: dict[str, list[Any]], out: Path | None, database: Database, force: bool, *inputs: Path) -> None:
    from swarmsweep.analysis.output import Writer
    from swarmsweep.core.formatting import escape_formula

    lines = [list(columns), *zip(*columns.values(), strict=True)]
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(map(escape_formula, line) for line in lines)
    if out:
        Writer.beside(database, force, *inputs).save({out: text.getvalue().encode()})
    else:
        print(text.getvalue(), end="")
