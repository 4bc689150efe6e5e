"""The progress of `run`: a bar on a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from swarmsweep.core.formatting import format_duration, pluralise, printable
from swarmsweep.worker.follow import StudyStatus

LOG_EVERY_SECONDS = 15
WORKERLESS_SECONDS = 3


def _describe(status: StudyStatus) -> str:
    progress = status.progress
    parts = [f"{progress.done:,}/{progress.total:,} runs"]
    if progress.failed:
        parts.append(f"{progress.failed:,} failed")
    if progress.runs_per_second and progress.seconds_left is not None:
        parts += [f"{progress.runs_per_second:,.1f}/s", f"{format_duration(progress.seconds_left)} left"]
    if progress.open:
        parts.append(pluralise(status.slots, "slot"))
    return ", ".join(parts)


@contextmanager
def progress_bar(name: str) -> Iterator[Callable[[StudyStatus], None]]:
    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TextColumn("{task.fields[text]}")
    logged_at = had_workers_at = time.monotonic()
    busy_at, told = logged_at, set[str]()
    warned = False
    with Progress(*columns, console=console, auto_refresh=False, disable=not console.is_terminal) as bar:
        task = bar.add_task(name, text="")

        def show(status: StudyStatus) -> None:
            nonlocal logged_at, had_workers_at, busy_at, warned
            now, progress = time.monotonic(), status.progress
            bar.update(task, completed=progress.done, total=progress.total, text=_describe(status), refresh=True)
            if bar.disable and (now - logged_at > LOG_EVERY_SECONDS or not progress.open):
                print(f"{name}: {_describe(status)}", file=sys.stderr)
                logged_at = now
            if progress.running or not progress.open:
                busy_at = now
            elif now - busy_at > WORKERLESS_SECONDS:
                for refusal in set(status.refusals) - told:
                    print(printable(f"No worker is computing {name}. One says: {refusal}"), file=sys.stderr)
                    told.add(refusal)
            if status.slots:
                had_workers_at, warned = now, False
            elif now - had_workers_at > WORKERLESS_SECONDS and not warned:
                print("No worker is running. Start one with: swarmsweep worker", file=sys.stderr)
                warned = True

        yield show
