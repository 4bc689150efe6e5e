"""`status`."""

import shlex
from typing import TYPE_CHECKING, Annotated

import typer

from swarmsweep.analysis.words import counted, duration
from swarmsweep.cli.options import DEFAULT_DB, Db
from swarmsweep.cli.output import print_table, printable

if TYPE_CHECKING:
    from swarmsweep.db.connection import Database
    from swarmsweep.db.progress import Progress

MOST_WORKERS_LISTED = 20


def _state(paused: bool, progress: "Progress") -> str:
    if not progress.open:
        return "failed" if progress.failed else "done"
    return "paused" if paused else "running" if progress.running or progress.runs_per_second else "waiting"


def print_failures(database: "Database", study_id: int, name: str) -> None:
    from swarmsweep.db.progress import failures

    with database.read() as session:
        causes = failures(session, study_id)
    print(f"\nFailed runs of {name} (try them again with: swarmsweep retry {shlex.quote(name)})")
    for cause, runs, example in causes:
        print(f"  {counted(runs, 'run')}, such as {example}: {printable(cause)}")


def status(
    name: Annotated[str | None, typer.Argument(help="One study. Default: all.")] = None, db: Db = DEFAULT_DB
) -> None:
    """Show progress, rate, time left, workers and failures."""
    from swarmsweep.db import progress, studies, workers
    from swarmsweep.db.schema import open_database

    database = open_database(db)
    with database.read() as session:
        found = (
            studies.members(session, name)
            if name
            else [studies.find(session, n) for n in studies.names(session)]
        )
        counts = [(study, progress.of_study(session, study.id)) for study in found]
        live = workers.live(session)

    if counts:
        print_table(
            ["study", "state", "runs", "done", "running", "pending", "failed", "runs/s", "time left"],
            [
                (
                    *(study.name, _state(study.paused, p), p.total, p.done, p.running, p.pending, p.failed),
                    p.runs_per_second and float(f"{p.runs_per_second:.3g}"),
                    p.seconds_left and duration(p.seconds_left),
                )
                for study, p in counts
            ],
        )
    else:
        print(f"No studies in {database}. Try: swarmsweep run quickstart")
    print(f"\n{counted(len(live), 'live worker')}, {counted(sum(worker.slots for worker in live), 'slot')}")
    for worker in sorted(live, key=lambda worker: not worker.note)[:MOST_WORKERS_LISTED]:
        note = f". {worker.note}" if worker.note else ""
        print(printable(f"  {worker.host}, pid {worker.pid}, {counted(worker.slots, 'slot')}{note}"))
    for study, counted_runs in counts:
        if counted_runs.failed:
            print_failures(database, study.id, study.name)
