"""What the analysis reads: a study's cells and finished runs."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from swarmsweep.db.bulk import chunks
from swarmsweep.db.connection import Session
from swarmsweep.db.provenance import Stretch, from_json
from swarmsweep.db.views import STUDY_RUNS, measure_values
from swarmsweep.study.errors import SwarmsweepError
from swarmsweep.trainer.measures import MEASURES, MEMBER_MEASURES, TRACES

_FINISHED = f"{STUDY_RUNS} JOIN result ON result.run_id = run.id"


class StoredCell(NamedTuple):
    dataset: str
    position: int
    config_id: str
    levels: dict[str, Any]
    dataset_id: str
    settings: dict[str, Any]


class StoredRun(NamedTuple):
    run_id: str
    seed: int
    state: str
    dataset_id: str
    settings: dict[str, Any]
    method_version: int
    kernel_version: int
    cpu: str
    host: str
    attempts: int
    finished_at: float
    route: str | None
    versions: dict[str, Any]
    resumed_from: list[Stretch]


def cells(session: Session, study_id: int) -> list[StoredCell]:
    rows = session.run(
        """SELECT dataset, position, config_id, CAST(levels AS text), dataset_id, CAST(params AS text)
        FROM cell JOIN setup ON setup.id = cell.setup_id WHERE study_id = :id ORDER BY position""",
        id=study_id,
    )
    return [StoredCell._make([*row[:3], json.loads(row[3]), row[4], json.loads(row[5])]) for row in rows]


def finished_runs(session: Session, study_id: int) -> sa.CursorResult[*tuple[Any, ...]]:
    """With the optional measures that any run in the database has."""
    in_use = {*MEASURES, *session.run("SELECT DISTINCT name FROM measure").scalars()}
    measures = ", ".join(f'{value} AS "{name}"' for name, value in measure_values(session).items() if name in in_use)
    return session.run(
        f"""SELECT cell.dataset, cell.position, run.seed, run.id AS run_id, overflowed, result.seconds,
            result.iterations AS iterations_done, result.evaluations AS evaluations_done, {measures}
        FROM {_FINISHED} WHERE study.id = :id""",
        id=study_id,
    )


def members(session: Session, study_id: int) -> sa.CursorResult[*tuple[Any, ...]]:
    return session.run(
        f"""SELECT DISTINCT network.run_id, member, {", ".join(MEMBER_MEASURES)}
        FROM {STUDY_RUNS} JOIN network ON network.run_id = run.id WHERE study.id = :id""",
        id=study_id,
    )


def trace_values(session: Session, study_id: int, name: str, evaluations: int) -> dict[str, float | None]:
    """Each run's value after its last iteration within a budget; None if not even the first fits."""
    fits = ":budget * result.iterations / result.evaluations"
    if session.postgres:
        value = f"CAST(points[least({fits}, result.iterations)] AS double precision)"
    else:
        value = f"CASE WHEN {fits} > 0 THEN trace_at(points, min({fits}, result.iterations) - 1) END"
    rows = session.run(
        f"""SELECT run.id, {value} FROM {_FINISHED} JOIN trace ON trace.run_id = run.id AND trace.name = :name
        WHERE study.id = :id""",
        id=study_id,
        name=name,
        budget=evaluations,
    )
    return {row[0]: row[1] for row in rows}


def provenance(session: Session, study_id: int) -> Sequence[sa.Row[*tuple[Any, ...]]]:
    return session.run(
        f"""SELECT host, cpu, CAST(versions AS text) AS versions, method_version, kernel_version, route,
            count(*) AS runs, count(resumed_from) AS mixed,
            sum(result.seconds) AS seconds, min(finished_at) AS first, max(finished_at) AS last
        FROM {_FINISHED} JOIN setup ON setup.id = run.setup_id JOIN worker ON worker.id = result.worker_id
        WHERE study.id = :id GROUP BY 1, 2, 3, 4, 5, 6 ORDER BY 7 DESC""",
        id=study_id,
    ).all()


def finished_run(session: Session, run_id: str) -> StoredRun:
    row = session.run(
        """SELECT run.id, seed, state, dataset_id, CAST(params AS text), method_version, kernel_version, cpu,
            host, attempts, finished_at, route, CAST(versions AS text), resumed_from
        FROM run JOIN setup ON setup.id = run.setup_id LEFT JOIN result ON result.run_id = run.id
        LEFT JOIN worker ON worker.id = result.worker_id WHERE run.id = :id""",
        id=run_id.strip().lower(),
    ).first()
    if row is None:
        raise SwarmsweepError(f"There is no run {run_id!r}. The results view lists them as run_id.")
    if row.state != "done":
        raise SwarmsweepError(f"Run {run_id} has no result: it is {row.state}.")
    return StoredRun._make([*row[:4], json.loads(row[4]), *row[5:-2], json.loads(row[-2]), from_json(row[-1])])


def trace_extents(session: Session, run_ids: Sequence[str]) -> tuple[list[tuple[str, int, int]], list[str]]:
    """Each run's id, iterations and evaluations, and the names of the traces that any of them has."""
    extents: dict[str, tuple[str, int, int]] = {}
    names: set[str] = set()
    for ids in chunks(run_ids):
        rows = session.run("SELECT run_id, iterations, evaluations FROM result WHERE run_id IN :ids", ids=ids)
        extents |= {row[0]: (row[0], row[1], row[2]) for row in rows}
        names |= set(session.run("SELECT DISTINCT name FROM trace WHERE run_id IN :ids", ids=ids).scalars())
    for run_id in run_ids:
        if run_id not in extents:
            raise SwarmsweepError(f"There is no finished run {run_id!r}.")
    return [extents[run_id] for run_id in run_ids], [*TRACES, *sorted(names - set(TRACES))]
