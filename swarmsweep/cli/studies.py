"""`init`, `code` and `studies`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from swarmsweep.api import DEFAULT_DB
from swarmsweep.cli.database import opened
from swarmsweep.cli.options import Db, Stored, StudyName
from swarmsweep.cli.output import print_table
from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.core.formatting import join_names, printable


def init(
    path: Annotated[Path, typer.Argument(metavar="FILE", help="The file to write.")] = Path("study.toml"),
    source: Annotated[
        str | None, typer.Option("--from", metavar="STUDY", help="Copy a bundled or stored study instead.")
    ] = None,
    stored: Stored = False,
    original: Annotated[
        bool, typer.Option("--original", help="Of a tuned study, give the ranges, not the winners.")
    ] = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Write a commented study file to start from.

    A stored study comes with its own code and data, so that it runs from the database alone. A tuned
    one comes with its winners.
    """
    from swarmsweep.api.catalogue import BUNDLED, load_or_find
    from swarmsweep.api.stored_files import study_files, write_new
    from swarmsweep.db.studies import StoredStudy
    from swarmsweep.study.template import template

    if (path := path if path.suffix else path.with_suffix(".toml")).exists():
        raise SwarmsweepError(f"{path} exists already. Name another file.")
    if not source:
        files = {path: template(path.stem).encode()}
    elif not stored and (bundled := BUNDLED.get(source.lower().replace("_", "-"))):
        files = {path: bundled.read_bytes()}
    elif len(found := load_or_find(source, db, stored)) == 1 and isinstance(found[0], StoredStudy):
        with opened(db).snapshot() as session:
            files = study_files(session, found[0], path, original)
    else:
        raise SwarmsweepError(f"--from takes the name of one bundled or stored study, not {source}.")
    write_new(files)
    print(f"Wrote {join_names(reversed(files))}. Edit it, then: swarmsweep run {shlex.quote(str(path))}")


def code(
    name: StudyName,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write into.")] = Path(),
    db: Db = DEFAULT_DB,
) -> None:
    """Write out a stored study's own code. Read it before you run it."""
    from swarmsweep.api.stored_files import code_files, write_new
    from swarmsweep.db.studies import find

    with opened(db).read() as session:
        files = code_files(find(session, name), out)
    write_new(files)
    print(printable(f"Wrote {join_names(files)}.") if files else f"{name} names no code in files.")


def studies() -> None:
    """List the bundled studies."""
    from swarmsweep.api.catalogue import summaries

    print_table(["study", "runs", "about"], [(name, *row) for name, row in summaries().items()])
