"""`status`."""

import shlex
from typing import TYPE_CHECKING, Annotated

import typer

from swarmsweep.analysis.words import counted
from swarmsweep.cli.database import opened
from swarmsweep.cli.options import DEFAULT_DB, Db
from swarmsweep.cli.output import print_table, printable

if TYPE_CHECKING:
    from swarmsweep.analysis.overview import Overview

MOST_WORKERS_LISTED = 20


def print_failures(found: "Overview") -> None:
    for each in (each for each in found.studies if each.failures):
        name = each.study.name
        print(f"\nFailed runs of {name} (try them again with: swarmsweep retry {shlex.quote(name)})")
        for cause, runs, example in each.failures:
            print(f"  {counted(runs, 'run')}, such as {example}: {printable(cause)}")


def status(
    name: Annotated[str | None, typer.Argument(help="One study. Default: all.")] = None, db: Db = DEFAULT_DB
) -> None:
    """Show progress, rate, time left, workers and failures."""
    from swarmsweep.analysis import overview

    found = overview.load(database := opened(db), name)
    rows = [
        (each.study.name, each.state, p.total, p.done, p.running, p.pending, p.failed, each.rate, each.time_left)
        for each in found.studies
        for p in [each.progress]
    ]
    if rows:
        print_table(["study", "state", "runs", "done", "running", "pending", "failed", "runs/s", "time left"], rows)
    else:
        print(f"No studies in {database}. Try: swarmsweep run quickstart")
    print(f"\n{found.workforce}")
    for worker in sorted(found.workers, key=lambda worker: not worker.note)[:MOST_WORKERS_LISTED]:
        note = f". {worker.note}" if worker.note else ""
        print(printable(f"  {worker.host}, pid {worker.pid}, {counted(worker.slots, 'slot')}{note}"))
    print_failures(found)
