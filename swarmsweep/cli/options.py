"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Db = Annotated[
    str, typer.Option("--db", envvar="SWARMSWEEP_DB", metavar="FILE|URL", help="A SQLite file or a postgresql:// URL.")
]
BrokerUrl = Annotated[
    str | None,
    typer.Option("--broker", envvar="SWARMSWEEP_BROKER", metavar="URL", help="A redis:// URL. Needs PostgreSQL."),
]
StudyFile = Annotated[
    str, typer.Argument(metavar="STUDY", help="A study file, or the name of a bundled or stored study.")
]
StudyName = Annotated[str, typer.Argument(metavar="NAME", help="A stored study, as `status` lists it.")]
RunId = Annotated[str, typer.Argument(metavar="RUN_ID", help="A run_id from the results view.")]
Force = Annotated[bool, typer.Option("--force", help="Replace files that swarmsweep did not write, or you changed.")]
Stored = Annotated[bool, typer.Option("--stored", help="Take the stored study, if a bundled one has its name too.")]
CodePlaces = Annotated[
    list[Path] | None,
    typer.Option(
        "--code",
        metavar="PATH",
        help="A file or folder with a stored study's own code. Repeatable. Default: SWARMSWEEP_CODE, or else the "
        "current folder.",
    ),
]
