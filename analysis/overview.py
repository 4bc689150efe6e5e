"""The state of studies and workers, for `status` and the dashboard."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from swarmsweep.core.formatting import format_duration, pluralise
from swarmsweep.db import progress, races, studies, workers
from swarmsweep.db.connection import Database, Session
from swarmsweep.db.progress import RunCounts
from swarmsweep.db.races import StoredRace
from swarmsweep.db.studies import StoredStudy

if TYPE_CHECKING:
    from swarmsweep.analysis.table import Table


@dataclass(frozen=True)
class StudyState:
    study: StoredStudy
    progress: RunCounts
    failures: Sequence[Any]
    has_workers: bool
    races: Sequence[StoredRace]

    @property
    def race_table(self) -> Table | None:
        if not self.races:
            return None
        from swarmsweep.analysis import tuning  # `status` needs pandas for nothing else

        return tuning.progress_table(tuning.states(self.races))

    @property
    def other_failures(self) -> int:
        """Failed runs whose causes are too many to list."""
        return self.progress.failed - sum(each.runs for each in self.failures)

    @property
    def state(self) -> str:
        if not self.progress.open:
            return "failed" if self.progress.failed else "done"
        if self.study.paused:
            return "paused"
        return "running" if self.has_workers and self.progress.worked_on else "waiting"

    @property
    def rate(self) -> float | None:
        rate = self.progress.runs_per_second
        return float(f"{rate:.3g}") if rate and self.state == "running" else None

    @property
    def time_left(self) -> str | None:
        return format_duration(self.progress.seconds_left) if self.rate and self.progress.seconds_left else None


@dataclass(frozen=True)
class Overview:
    studies: list[StudyState]
    workers: Sequence[Any]

    @property
    def worker_summary(self) -> str:
        return f"{pluralise(len(self.workers), 'live worker')}, {pluralise(sum(w.slots for w in self.workers), 'slot')}"


def load(database: Database, select: Callable[[Session], list[StoredStudy]] = studies.every) -> Overview:
    with database.snapshot() as session:
        live, states = workers.live(session), []
        for study in select(session):
            counts = progress.of_study(session, study.id)
            failures = progress.failures(session, study.id) if counts.failed else ()
            states.append(
                StudyState(
                    study, counts, failures, bool(workers.serving(live, study.id)), races.of_study(session, study.id)
                )
            )
    return Overview(states, live)


def of_study(database: Database, study_id: int) -> Overview:
    return load(database, lambda session: [studies.find(session, studies.name_of(session, study_id))])
