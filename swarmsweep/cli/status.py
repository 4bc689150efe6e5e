"""`status`."""

import shlex
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from swarmsweep.api import DEFAULT_DB
from swarmsweep.cli.database import opened
from swarmsweep.cli.options import Db
from swarmsweep.cli.output import print_table
from swarmsweep.core.formatting import pluralise, printable

if TYPE_CHECKING:
    from swarmsweep.analysis.overview import Overview

MAX_LISTED = 20


def print_failures(found: Overview) -> None:
    for each in (each for each in found.studies if each.failures):
        name = each.study.name
        print(f"\nFailed runs of {name} (try them again with: swarmsweep retry {shlex.quote(name)})")
        for cause, runs, example in each.failures:
            print(f"  {pluralise(runs, 'run')}, such as {example}: {printable(cause)}")
        if others := each.other_failures:
            print(f"  {pluralise(others, 'run')} with other causes: see the view runs.")
        if any(race.winner is None for race in each.races):
            print("  A race waits for its failed runs. If its points cannot work, narrow its ranges.")


def status(
    name: Annotated[str | None, typer.Argument(help="One study. Default: all.")] = None, db: Db = DEFAULT_DB
) -> None:
    """Show progress, rate, time left, workers and failures."""
    from swarmsweep.analysis import overview
    from swarmsweep.api import catalogue

    database = opened(db)
    found = overview.load(database, partial(catalogue.stored, name=name)) if name else overview.load(database)
    rows = [
        (each.study.name, each.state, p.total, p.done, p.running, p.pending, p.failed, each.rate, each.time_left)
        for each in found.studies
        for p in [each.progress]
    ]
    if rows:
        print_table(["study", "state", "runs", "done", "running", "pending", "failed", "runs/s", "time left"], rows)
    else:
        print(f"No studies in {database}. Try: swarmsweep run quickstart")
    for each in found.studies:
        if (name or each.state != "done") and (table := each.race_table):
            print(f"\nRaces of {printable(each.study.name)}")
            print_table(table.header, table.rows if name else table.rows[:MAX_LISTED], table.numeric)
            if not name and len(table.rows) > MAX_LISTED:
                print(f"For all {len(table.rows):,}: swarmsweep status {shlex.quote(each.study.name)}")
    print(f"\n{found.worker_summary}")
    for worker in sorted(found.workers, key=lambda worker: not worker.note)[:MAX_LISTED]:
        note = f". {worker.note}" if worker.note else ""
        print(printable(f"  {worker.host}, pid {worker.pid}, {pluralise(worker.slots, 'slot')}{note}"))
    print_failures(found)
