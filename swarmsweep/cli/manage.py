"""`pause`, `resume`, `retry`, `delete`, `transfer` and `replay`."""

import shlex
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from swarmsweep.api import DEFAULT_DB
from swarmsweep.cli.database import opened
from swarmsweep.cli.options import CodePlaces, Db, StudyName
from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.core.formatting import pluralise

if TYPE_CHECKING:
    from swarmsweep.db.connection import Session


def _set_paused(db: str, name: str, paused: bool) -> None:
    from swarmsweep.api import catalogue
    from swarmsweep.db import studies

    with opened(db).write() as session:
        for member in catalogue.stored(session, name):
            studies.set_paused(session, member.id, paused)


def pause(name: StudyName, db: Db = DEFAULT_DB) -> None:
    """Start no more of a study's runs. Those under way finish."""
    _set_paused(db, name, True)
    print(f"Paused {name}. Go on with: swarmsweep resume {shlex.quote(name)}")


def resume(name: StudyName, db: Db = DEFAULT_DB) -> None:
    """Let a paused study go on."""
    _set_paused(db, name, False)
    print(f"Resumed {name}. Workers take it up; without any, use `swarmsweep run`.")


def retry(name: StudyName, db: Db = DEFAULT_DB) -> None:
    """Give a study's failed runs three more attempts."""
    from swarmsweep.api import catalogue
    from swarmsweep.db import studies

    with opened(db).write() as session:
        count = sum(studies.retry(session, member.id) for member in catalogue.stored(session, name))
    hint = " Workers take them up; without any, use `swarmsweep run`." if count else ""
    print(f"{pluralise(count, 'failed run')} made pending again.{hint}")


def delete(
    name: StudyName,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Delete a study. Runs that another study uses are kept."""
    from swarmsweep.db import studies

    def at_stake(session: Session) -> tuple[int, str, int]:
        study = studies.find(session, name)
        return study.id, study.source, studies.count_unshared_results(session, study.id)

    database, confirmed = opened(db), None
    if not yes:
        with database.read() as session:
            confirmed = at_stake(session)
        prompt = f"Delete {name} and the {pluralise(confirmed[2], 'result')} that no other study uses? [y/N] "
        print(prompt, end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise SwarmsweepError("Nothing was deleted. Answer y, or pass --yes.")
    with database.write() as session:
        session.lock_structure()
        study_id, _, count = now = at_stake(session)
        if confirmed not in (None, now):
            raise SwarmsweepError(
                f"Nothing was deleted, since {name} changed while you were asked: it now has "
                f"{pluralise(count, 'result')} that no other study uses. If it is running, pause it first."
            )
        studies.delete(session, study_id)
    print(f"Deleted {name}, with {pluralise(count, 'result')}.")


def transfer(
    name: StudyName,
    to: Annotated[str, typer.Option(envvar="SWARMSWEEP_TO", metavar="FILE|URL", help="The database to copy into.")],
    db: Db = DEFAULT_DB,
) -> None:
    """Copy a study, whole, into another database: SQLite to PostgreSQL or back.

    The source is left as it is. Copying again brings over only the results that are new.
    """
    from swarmsweep.api import catalogue
    from swarmsweep.db.transfer import copy_study

    source = opened(db, upgrade_file=False)
    with source.read() as session:
        members = catalogue.stored(session, name)
    target = opened(to)
    for member in members:
        copied = copy_study(source, target, member.id)
        if copied.kept_as:
            print(f"A different {member.name} was there already, and stays, paused, as {copied.kept_as!r}.")
        elif copied.merged:
            print(f"The {member.name} there has all these runs, and keeps its form and its state.")
        print(f"Copied {member.name} to {target}, with {pluralise(copied.results, 'new result')}.")


def replay(
    which: Annotated[str, typer.Argument(metavar="RUN_ID|NAME", help="A run or, with --sample, a stored study.")],
    sample: Annotated[
        int | None,
        typer.Option(min=1, max=10**9, metavar="N", help="Recompute this many of the study's runs, at random."),
    ] = None,
    code: CodePlaces = None,
    db: Db = DEFAULT_DB,
) -> None:
    """Compute runs again, and say whether they match the stored ones to the bit."""
    from swarmsweep.db import reading, studies
    from swarmsweep.study import own_code
    from swarmsweep.worker.replay import replay as recompute

    own_code.look_in(code)
    with (database := opened(db)).read() as session:
        if not sample and which in studies.names(session):
            raise SwarmsweepError(f"{which} is a study. Say how many of its runs to recompute, such as --sample 10.")
        run_ids = reading.sample_of_runs(session, studies.find(session, which).id, sample) if sample else [which]
    if not run_ids:
        raise SwarmsweepError(f"{which} has no results yet.")
    matching = 0
    for run_id in run_ids:
        if (found := recompute(database, run_id)).differences:
            lines = (f"  {line}" for line in found.differences)
            print(f"{run_id} differs, as stored against now:", *lines, *found.reasons, sep="\n", flush=True)
        else:
            matching += 1
            print(f"{run_id} matches: measures, traces and weights are the same to the bit.", flush=True)
    if sample:
        print(f"{matching:,} of {pluralise(len(run_ids), 'run')} match.")
    if matching < len(run_ids):
        raise typer.Exit(1)
