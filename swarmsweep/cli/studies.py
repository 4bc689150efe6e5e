"""`init` and `studies`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from swarmsweep.cli.output import print_table
from swarmsweep.core.errors import SwarmsweepError


def init(
    path: Annotated[Path, typer.Argument(metavar="FILE", help="The file to write.")] = Path("study.toml"),
    source: Annotated[str | None, typer.Option("--from", metavar="STUDY", help="Copy a bundled study instead.")] = None,
) -> None:
    """Write a commented study file to start from."""
    from swarmsweep.api.catalogue import BUNDLED
    from swarmsweep.core.validation import known_name
    from swarmsweep.study.template import template

    if source:
        text = BUNDLED[known_name(source, BUNDLED, "bundled study", "--from")].read_text("utf-8")
    else:
        text = template(path.stem)
    if not path.suffix:
        path = path.with_suffix(".toml")
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise SwarmsweepError(f"{path} exists already. Name another file.") from None
    print(f"Wrote {path}. Edit it, then: swarmsweep run {shlex.quote(str(path))}")


def studies() -> None:
    """List the bundled studies."""
    from swarmsweep.api.catalogue import summaries

    print_table(["study", "runs", "about"], [(name, *row) for name, row in summaries().items()])
