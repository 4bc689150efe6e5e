"""How far a study is."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from swarmsweep.db.connection import Session
from swarmsweep.db.views import STUDY_RUNS

RATE_WINDOW_SECONDS = 30


@dataclass(frozen=True)
class Progress:
    pending: int
    running: int
    done: int
    failed: int
    runs_per_second: float | None  # None when nothing has finished lately
    seconds_left: float | None

    @property
    def total(self) -> int:
        return self.pending + self.running + self.done + self.failed

    @property
    def open(self) -> int:
        return self.pending + self.running


def of_study(session: Session, study_id: int) -> Progress:
    states = ", ".join(
        f"count(*) FILTER (WHERE state = '{state}')" for state in ("pending", "running", "done", "failed")
    )
    pending, running, done, failed, work_left = session.run(
        f"""SELECT {states}, sum(estimated_seconds) FILTER (WHERE state IN ('pending', 'running'))
        FROM cell JOIN setup ON setup.id = cell.setup_id JOIN run ON run.setup_id = cell.setup_id
        WHERE cell.study_id = :id AND run.seed + 0 IN (SELECT seed FROM study_seed WHERE study_id = :id)""",
        id=study_id,
    ).one()
    rate, pace = _recent_rates(session, study_id) if pending or running else (None, None)
    return Progress(pending, running, done, failed, rate, work_left / pace if pace else None)


def _recent_rates(session: Session, study_id: int) -> tuple[float | None, float | None]:
    """Runs, and estimated seconds of work, finished per second. Runs differ too much to go by their count."""
    now, longest = session.run("""SELECT {now}, (SELECT seconds FROM result ORDER BY finished_at DESC LIMIT 1)""").one()
    window = max(RATE_WINDOW_SECONDS, 3 * (longest or 0))
    # A batch finishes at one moment, so it began the sum of its runs' seconds before.
    runs, work, began = session.run(
        """SELECT sum(runs), sum(work), min(finished_at - seconds) FROM (
            SELECT finished_at, count(*) AS runs, sum(estimated_seconds) AS work, sum(seconds) AS seconds
            FROM result CROSS JOIN run CROSS JOIN setup CROSS JOIN cell
            WHERE finished_at > :since AND run.id = result.run_id AND setup.id = run.setup_id
                AND cell.setup_id = run.setup_id AND cell.study_id = :id
                AND run.seed + 0 IN (SELECT seed FROM study_seed WHERE study_id = :id)
            GROUP BY finished_at, result.worker_id) AS batches""",
        id=study_id,
        since=now - window,
    ).one()
    if not runs:
        return None, None
    span = min(window, max(now - began, 1e-3))
    return float(runs) / span, work / span


def failures(session: Session, study_id: int) -> Sequence[sa.Row[*tuple[Any, ...]]]:
    """The causes of the study's failed runs, the commonest first, each with one run as an example."""
    return session.run(
        f"""SELECT run.error AS cause, count(*) AS runs, min(run.id) AS example FROM {STUDY_RUNS}
        WHERE study.id = :id AND run.state = 'failed' GROUP BY run.error ORDER BY 2 DESC, 1 LIMIT 10""",
        id=study_id,
    ).all()


def is_paused(session: Session, study_id: int) -> bool | None:
    """None if the study is gone."""
    paused = session.run("SELECT paused FROM study WHERE id = :id", id=study_id).scalar()
    return None if paused is None else bool(paused)
