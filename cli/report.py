"""`report`."""

from pathlib import Path
from typing import Annotated

import typer

from swarmsweep.cli.options import DEFAULT_DB, Db, StudyName


def report(
    name: StudyName,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write into.")] = Path("report"),
    db: Db = DEFAULT_DB,
) -> None:
    """Write a study's tables, tests and figures as a web page.

    DIR/index.html opens offline. Each table and figure also lies beside it as a file.
    """
    from swarmsweep.analysis.report import write_report
    from swarmsweep.db.schema import open_database

    print(f"Report: {write_report(open_database(db), name, out).absolute()}")
