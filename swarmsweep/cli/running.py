"""`run`, `submit` and `worker`."""

import logging
import shlex
import signal
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from swarmsweep.api import DEFAULT_DB, MAX_SLOTS
from swarmsweep.cli.database import AT_EXIT
from swarmsweep.cli.options import BrokerUrl, CodePlaces, Db, Stored, StudyFile
from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.core.formatting import format_duration, pluralise

if TYPE_CHECKING:
    from swarmsweep.db.studies import StoredStudy
    from swarmsweep.db.submission import RunEstimate
    from swarmsweep.scheduler.platform import Platform
    from swarmsweep.study.study import Study


def _counts(study: Study, estimated: RunEstimate) -> str:
    reused = f"{estimated.runs - estimated.new:,} reused ({estimated.done:,} done)"
    return f"{study.name}: {pluralise(estimated.runs, 'run')}, {estimated.new:,} new, {reused}"


def _connect(db: str, broker: str | None) -> Platform:
    from swarmsweep.scheduler.platform import Platform

    platform = Platform.connect(db, broker)
    AT_EXIT.callback(platform.database.close)
    return platform


def _submit(platform: Platform, study: Study) -> int:
    submitted = platform.submit(study)
    if submitted.notice:
        print(submitted.notice)
    print(_counts(study, submitted.estimated), flush=True)
    return submitted.study_id


def run(
    study: StudyFile,
    workers: Annotated[
        int | None,
        typer.Option(
            min=1, max=MAX_SLOTS, help="Local processes. Default: every usable core; none if a broker is set."
        ),
    ] = None,
    stored: Stored = False,
    code: CodePlaces = None,
    db: Db = DEFAULT_DB,
    broker: BrokerUrl = None,
) -> None:
    """Run a study to its end, here or on the cluster.

    Ctrl-C stops cleanly, and the same command resumes. Runs that already have a result are never computed
    again. The exit status is 0 only when every run has a result.
    """
    from swarmsweep.analysis import overview
    from swarmsweep.api import catalogue
    from swarmsweep.api.running import run_studies
    from swarmsweep.cli.status import print_failures
    from swarmsweep.study import own_code
    from swarmsweep.worker.retry import wait_for_server

    for number in (signal.SIGINT, signal.SIGTERM):  # a script's background jobs start with SIGINT ignored
        signal.signal(number, signal.default_int_handler)
    began = time.monotonic()
    own_code.look_in(code)
    loaded = catalogue.load_or_find(study, db, stored)
    platform = wait_for_server(partial(_connect, db, broker))
    failed = 0
    try:
        for study_id, failures in run_studies(platform, loaded, workers, _submit):
            if failures:
                failed += failures
                print_failures(wait_for_server(partial(overview.of_study, platform.database, study_id)))
    except KeyboardInterrupt:
        rest = "The workers carry on" if platform.queue else "Finished runs are stored"
        typer.echo(f"Stopped. {rest}; the same command resumes.", err=True)
        raise typer.Exit(130) from None
    if failed:
        raise SwarmsweepError(f"{pluralise(failed, 'run')} failed.")
    print(f"Done in {format_duration(time.monotonic() - began)}. Next: swarmsweep report {_stored_name(study, loaded)}")


def _stored_name(reference: str, loaded: Sequence[Study | StoredStudy]) -> str:
    return shlex.quote(loaded[0].name if len(loaded) == 1 else reference.lower())


def submit(
    study: StudyFile,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Store nothing; count and estimate.")] = False,
    db: Db = DEFAULT_DB,
    broker: BrokerUrl = None,
) -> None:
    """Enqueue a study for the workers, and return."""
    from swarmsweep.api import catalogue
    from swarmsweep.api.running import begin
    from swarmsweep.scheduler.platform import estimate

    if dry_run:
        for each in catalogue.load(study):
            estimated = estimate(db, each)
            print(
                f"{_counts(each, estimated)}. To compute: about {format_duration(estimated.seconds)} of one core "
                f"of this machine, and about {estimated.bytes / 1e6:,.1f} MB."
            )
        print("Nothing was stored.")
        return
    loaded, platform = catalogue.load_or_find(study, db), _connect(db, broker)
    for member in loaded:
        begin(platform, member, _submit)
    if platform.queue:
        print(f"Enqueued. Follow it with: swarmsweep status {_stored_name(study, loaded)}")
    else:
        print(f"Stored. No broker is set, so compute it with: swarmsweep run {shlex.quote(study)}")


def worker(
    concurrency: Annotated[
        int | None, typer.Option(min=1, max=MAX_SLOTS, help="Training processes. Default: every usable core.")
    ] = None,
    exit_when_idle: Annotated[
        bool, typer.Option("--exit-when-idle", help="Exit once no run is pending or running: for batch jobs.")
    ] = False,
    idle_seconds: Annotated[float, typer.Option(min=0, help="How long --exit-when-idle waits for more work.")] = 10,
    code: Annotated[
        list[Path] | None,
        typer.Option(
            envvar="SWARMSWEEP_CODE", metavar="PATH", help="A file or folder of code that studies may name. Repeatable."
        ),
    ] = None,
    db: Db = DEFAULT_DB,
    broker: BrokerUrl = None,
) -> None:
    """Compute enqueued runs, as a Celery worker.

    It needs the two URLs and no shared files. On SIGTERM or Ctrl-C it saves long runs, hands its work back
    and exits.
    """
    from swarmsweep.study import own_code
    from swarmsweep.worker.advice import advise_worker
    from swarmsweep.worker.celery_worker import ClusterWorker
    from swarmsweep.worker.machine import usable_cores
    from swarmsweep.worker.retry import wait_for_server

    if code:
        own_code.look_in(code)
    platform = wait_for_server(partial(_connect, db, broker)) if broker else None
    if not platform or not platform.queue:
        raise SwarmsweepError(
            "A worker needs a broker: set SWARMSWEEP_BROKER or --broker. "
            "`swarmsweep services start` provides one, and `swarmsweep run` needs none."
        )
    slots = concurrency or usable_cores()
    for handler in logging.getLogger().handlers:
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    log = logging.getLogger(__name__)
    log.info("Worker with %s, on %s.", pluralise(slots, "slot"), platform.database)
    advise_worker()
    ClusterWorker(platform.database, platform.queue, slots, idle_seconds if exit_when_idle else None).serve()
    log.info("Stopped.")
