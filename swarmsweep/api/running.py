"""Submitting studies, and seeing them through."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from swarmsweep.api.progress_bar import progress_bar
from swarmsweep.scheduler.platform import Platform
from swarmsweep.study.study import Study
from swarmsweep.worker.follow import follow
from swarmsweep.worker.retry import wait_for_server


def run_studies(
    platform: Platform, studies: Sequence[Study], workers: int | None, submit: Callable[[Platform, Study], int]
) -> Iterator[tuple[int, int]]:
    """Submit all, then follow each to its end. Yield its id and how many of its runs failed."""
    ids = [wait_for_server(partial(submit, platform, study)) for study in studies]
    for place, study in enumerate(studies):
        with progress_bar(study.name) as show:
            counts = follow(platform.database, ids[place], workers, platform.queue, show, ids[place + 1 :])
        yield ids[place], counts.failed
