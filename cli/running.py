"""`run`, `submit` and `worker`."""

import logging
import shlex
import signal
import time
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from swarmsweep.analysis.words import counted, duration
from swarmsweep.cli.database import AT_EXIT
from swarmsweep.cli.options import DEFAULT_DB, MOST_SLOTS, BrokerUrl, Db, StudyFile
from swarmsweep.study.errors import SwarmsweepError

if TYPE_CHECKING:
    from swarmsweep.db.submission import Tally
    from swarmsweep.scheduler.platform import Platform
    from swarmsweep.study.study import Study


def _counts(study: "Study", tally: "Tally") -> str:
    reused = f"{tally.runs - tally.new:,} reused ({tally.done:,} done)"
    return f"{study.name}: {counted(tally.runs, 'run')}, {tally.new:,} new, {reused}"


def _connect(db: str, broker: str | None) -> "Platform":
    from swarmsweep.scheduler.platform import Platform

    platform = Platform.connect(db, broker)
    AT_EXIT.callback(platform.database.close)
    return platform


def _submit(platform: "Platform", study: "Study") -> int:
    submitted = platform.submit(study)
    if submitted.notice:
        print(submitted.notice)
    print(_counts(study, submitted.tally), flush=True)
    return submitted.study_id


def run(
    study: StudyFile,
    workers: Annotated[
        int | None,
        typer.Option(
            min=1, max=MOST_SLOTS, help="Local processes. Default: every usable core; none if a broker is set."
        ),
    ] = None,
    db: Db = DEFAULT_DB,
    broker: BrokerUrl = None,
) -> None:
    """Run a study to its end, here or on the cluster.

    Ctrl-C stops cleanly, and the same command resumes. Runs that already have a result are never computed
    again. The exit status is 0 only when every run has a result.
    """
    from swarmsweep.analysis import overview
    from swarmsweep.cli.progress_bar import progress_bar
    from swarmsweep.cli.status import print_failures
    from swarmsweep.study.file import load_all
    from swarmsweep.worker.follow import follow
    from swarmsweep.worker.patience import once_reachable

    for number in (signal.SIGINT, signal.SIGTERM):  # a script's background jobs start with SIGINT ignored
        signal.signal(number, signal.default_int_handler)
    began = time.monotonic()
    loaded = load_all(study)
    platform = once_reachable(partial(_connect, db, broker))
    failed = 0
    try:
        ids = [once_reachable(partial(_submit, platform, each)) for each in loaded]
        for place, study_id in enumerate(ids):
            with progress_bar(loaded[place].name) as show:
                progress = follow(platform.database, study_id, workers, platform.queue, show, ids[place + 1 :])
            if progress.failed:
                failed += progress.failed
                print_failures(once_reachable(partial(overview.load, platform.database, study_id)))
    except KeyboardInterrupt:
        rest = "The workers carry on" if platform.queue else "Finished runs are stored"
        typer.echo(f"Stopped. {rest}; the same command resumes.", err=True)
        raise typer.Exit(130) from None
    if failed:
        raise SwarmsweepError(f"{counted(failed, 'run')} failed.")
    print(f"Done in {duration(time.monotonic() - began)}. Next: swarmsweep report {_stored_name(study, loaded)}")


def _stored_name(reference: str, loaded: list["Study"]) -> str:
    return shlex.quote(loaded[0].name if len(loaded) == 1 else reference.lower())


def submit(
    study: StudyFile,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Store nothing; count and estimate.")] = False,
    db: Db = DEFAULT_DB,
    broker: BrokerUrl = None,
) -> None:
    """Enqueue a study for the workers, and return."""
    from swarmsweep.scheduler.platform import estimate
    from swarmsweep.study.file import load_all

    loaded = load_all(study)
    if dry_run:
        for each in loaded:
            tally = estimate(db, each)
            print(
                f"{_counts(each, tally)}. To compute: about {duration(tally.seconds)} of one core of this machine, "
                f"and about {tally.bytes / 1e6:,.1f} MB."
            )
        print("Nothing was stored.")
        return
    platform = _connect(db, broker)
    for each in loaded:
        _submit(platform, each)
    if platform.queue:
        print(f"Enqueued. Follow it with: swarmsweep status {_stored_name(study, loaded)}")
    else:
        print(f"Stored. No broker is set, so compute it with: swarmsweep run {shlex.quote(study)}")


def worker(
    concurrency: Annotated[
        int | None, typer.Option(min=1, max=MOST_SLOTS, help="Training processes. Default: every usable core.")
    ] = None,
    exit_when_idle: Annotated[
        bool, typer.Option("--exit-when-idle", help="Exit once no run is pending or running: for batch jobs.")
    ] = False,
    idle_seconds: Annotated[float, typer.Option(min=0, help="How long --exit-when-idle waits for more work.")] = 10,
    db: Db = DEFAULT_DB,
    broker: BrokerUrl = None,
) -> None:
    """Compute enqueued runs, as a Celery worker.

    It needs the two URLs and no shared files. On SIGTERM or Ctrl-C it saves long runs, hands its work back
    and exits.
    """
    from swarmsweep.worker.advice import advise_worker
    from swarmsweep.worker.celery_worker import ClusterWorker
    from swarmsweep.worker.machine import usable_cores
    from swarmsweep.worker.patience import once_reachable

    platform = once_reachable(partial(_connect, db, broker)) if broker else None
    if not platform or not platform.queue:
        raise SwarmsweepError(
            "A worker needs a broker: set SWARMSWEEP_BROKER or --broker. "
            "`swarmsweep services start` provides one, and `swarmsweep run` needs none."
        )
    slots = concurrency or usable_cores()
    for handler in logging.getLogger().handlers:
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    log = logging.getLogger(__name__)
    log.info("Worker with %s, on %s.", counted(slots, "slot"), platform.database)
    advise_worker()
    ClusterWorker(platform.database, platform.queue, slots, idle_seconds if exit_when_idle else None).serve()
    log.info("Stopped.")
