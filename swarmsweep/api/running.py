"""Submitting studies, and seeing them through."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from swarmsweep.db.studies import StoredStudy
from swarmsweep.scheduler.platform import Platform
from swarmsweep.study.study import Study
from swarmsweep.worker.retry import wait_for_server


def begin(platform: Platform, study: Study | StoredStudy, submit: Callable[[Platform, Study], int]) -> int:
    return submit(platform, study) if isinstance(study, Study) else platform.take_up(study.name)


def run_studies(
    platform: Platform,
    studies: Sequence[Study | StoredStudy],
    workers: int | None,
    submit: Callable[[Platform, Study], int],
) -> Iterator[tuple[int, int]]:
    """Submit all, then follow each to its end. Yield its id and how many of its runs failed."""
    from swarmsweep.api.progress_bar import progress_bar  # `submit` needs neither
    from swarmsweep.worker.follow import follow

    ids = [wait_for_server(partial(begin, platform, study, submit)) for study in studies]
    for place, study in enumerate(studies):
        with progress_bar(study.name) as show:
            counts = follow(platform.database, ids[place], workers, platform.queue, show, ids[place + 1 :])
        yield ids[place], counts.failed
