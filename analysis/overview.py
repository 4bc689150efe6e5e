"""The state of studies and workers, for `status` and the dashboard."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from swarmsweep.analysis.words import counted, duration
from swarmsweep.db import progress, studies, workers
from swarmsweep.db.connection import Database
from swarmsweep.db.progress import Progress
from swarmsweep.db.studies import StoredStudy


@dataclass(frozen=True)
class StudyState:
    study: StoredStudy
    progress: Progress
    failures: Sequence[Any]
    manned: bool

    @property
    def state(self) -> str:
        if not self.progress.open:
            return "failed" if self.progress.failed else "done"
        if self.study.paused:
            return "paused"
        return "running" if self.manned and self.progress.worked_on else "waiting"

    @property
    def rate(self) -> float | None:
        rate = self.progress.runs_per_second
        return float(f"{rate:.3g}") if rate and self.state == "running" else None

    @property
    def time_left(self) -> str | None:
        return duration(self.progress.seconds_left) if self.rate and self.progress.seconds_left else None


@dataclass(frozen=True)
class Overview:
    studies: list[StudyState]
    workers: Sequence[Any]

    @property
    def workforce(self) -> str:
        return f"{counted(len(self.workers), 'live worker')}, {counted(sum(w.slots for w in self.workers), 'slot')}"


def load(database: Database, which: str | int | None = None) -> Overview:
    """Of one study by its name or id, of a collection, or of all."""
    with database.snapshot() as session:
        name = studies.name_of(session, which) if isinstance(which, int) else which
        found = studies.members(session, name) if name else studies.every(session)
        live, states = workers.live(session), []
        for study in found:
            counts = progress.of_study(session, study.id)
            failures = progress.failures(session, study.id) if counts.failed else ()
            states.append(StudyState(study, counts, failures, bool(workers.serving(live, study.id))))
    return Overview(states, live)
