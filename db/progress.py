"""How far a study is."""

from collections.abc import Sequence
from dataclasses import dataclass

from swarmsweep.db import races, workers
from swarmsweep.db.connection import Row, Session

RATE_WINDOW_SECONDS = 30

# Studies share runs. One counts as this study's work if its own `run` took it, or a cluster's worker did and no study
# that goes before this one wants it.
_FOR_THIS_STUDY = """coalesce(worker.study_id = :id, NOT EXISTS (SELECT 1 FROM study_run AS ahead
    WHERE ahead.run_id = study_run.run_id AND NOT ahead.paused
        AND (ahead.priority, ahead.study_id) < (study_run.priority, study_run.study_id)))"""


@dataclass(frozen=True)
class RunCounts:
    pending: int
    running: int
    done: int
    failed: int
    runs_per_second: float | None  # None when nothing has finished lately
    seconds_left: float | None
    worked_on: bool  # for its own sake, and not only through runs that it shares

    @property
    def total(self) -> int:
        return self.pending + self.running + self.done + self.failed

    @property
    def open(self) -> int:
        return self.pending + self.running


def of_study(session: Session, study_id: int) -> RunCounts:
    """A run whose worker is gone counts as pending, as it will be once someone frees it. So do a race's later runs."""
    to_come = races.runs_to_come(session, study_id)
    left, held, done, failed, work_left = session.run(
        """SELECT count(*) FILTER (WHERE state IN ('pending', 'running')), count(*) FILTER (WHERE state = 'running'),
            count(*) FILTER (WHERE state = 'done'), count(*) FILTER (WHERE state = 'failed'),
            sum(estimated_seconds) FILTER (WHERE state IN ('pending', 'running'))
        FROM study_run JOIN setup ON setup.id = setup_id WHERE study_id = :id""",
        id=study_id,
    ).one()
    if to_come:
        left, work_left = left + to_come, (work_left or 0) + to_come * _usual_seconds(session, study_id)
    running, own = _running(session, study_id) if held else (0, 0)
    running = min(running, left)  # a run may have started between the two queries
    rate, pace = _recent_rates(session, study_id) if left else (None, None)
    return RunCounts(left - running, running, done, failed, rate, work_left / pace if pace else None, bool(own or rate))


def _usual_seconds(session: Session, study_id: int) -> float:
    sql = "SELECT avg(estimated_seconds) FROM cell JOIN setup ON setup.id = setup_id WHERE study_id = :id"
    return float(session.run(sql, id=study_id).scalar_one())


# In the next two queries, CROSS JOIN makes SQLite start from the few recent runs, not from all of the study's.
def _running(session: Session, study_id: int) -> tuple[int, int]:
    """How many runs live workers hold, and how many of those for this study's sake."""
    running, own = session.run(
        f"""SELECT count(*), count(*) FILTER (WHERE {_FOR_THIS_STUDY})
        FROM run CROSS JOIN worker CROSS JOIN study_run
        WHERE run.state = 'running' AND run.worker_id IN :live AND worker.id = run.worker_id
            AND study_run.run_id = run.id AND study_run.study_id = :id""",
        id=study_id,
        live=[worker.id for worker in workers.live(session)],
    ).one()
    return running, own


def _recent_rates(session: Session, study_id: int) -> tuple[float | None, float | None]:
    """Runs, and estimated seconds of work, finished per second. Runs differ too much to go by their count."""
    now, longest = session.run("""SELECT {now}, (SELECT seconds FROM result ORDER BY finished_at DESC LIMIT 1)""").one()
    window = max(RATE_WINDOW_SECONDS, 3 * (longest or 0))
    # A batch finishes at one moment, so it began the sum of its runs' seconds before.
    runs, work, began = session.run(
        f"""SELECT sum(runs), sum(work), min(finished_at - seconds) FROM (
            SELECT finished_at, count(*) AS runs, sum(estimated_seconds) AS work, sum(seconds) AS seconds
            FROM result CROSS JOIN study_run CROSS JOIN setup CROSS JOIN worker
            WHERE finished_at > :since AND study_run.run_id = result.run_id AND study_run.study_id = :id
                AND setup.id = study_run.setup_id AND worker.id = result.worker_id AND {_FOR_THIS_STUDY}
            GROUP BY finished_at, result.worker_id) AS batches""",
        id=study_id,
        since=now - window,
    ).one()
    if not runs:
        return None, None
    span = min(window, max(now - began, 1e-3))
    return float(runs) / span, work / span


def failures(session: Session, study_id: int) -> Sequence[Row]:
    """The causes of the study's failed runs, the commonest first, each with one run as an example."""
    return session.run(
        """SELECT error AS cause, count(*) AS runs, min(run_id) AS example FROM study_run
        WHERE study_id = :id AND state = 'failed' GROUP BY error ORDER BY 2 DESC, 1 LIMIT 10""",
        id=study_id,
    ).all()
