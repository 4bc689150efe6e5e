"""What the analysis reads: a study's cells and finished runs."""

import json
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.core.settings import Settings
from swarmsweep.db import columns, setups
from swarmsweep.db.bulk import chunks
from swarmsweep.db.columns import HALVES, MEMBER_MEASURES, RESULT_MEASURES, USUAL_TRACES
from swarmsweep.db.connection import Result, Row, Session
from swarmsweep.db.provenance import Segment, from_json
from swarmsweep.db.views import measure_values, select_list


class StoredCell(NamedTuple):
    dataset: str
    position: int
    config_id: str
    levels: dict[str, Any]
    dataset_id: str
    settings: Settings


class StoredRun(NamedTuple):
    run_id: str
    setup: setups.Setup
    seed: int
    fold: int
    kernel_version: int
    cpu: str
    host: str
    attempts: int
    finished_at: float
    route: str | None
    versions: dict[str, Any]
    resumed_from: list[Segment]


def cells(session: Session, study_id: int) -> list[StoredCell]:
    """Not those of races. With nested folds, a configuration has a cell for each fold's winner."""
    rows = session.run(
        """SELECT dataset, position, config_id, CAST(levels AS text), dataset_id, CAST(params AS text)
        FROM cell JOIN setup ON setup.id = cell.setup_id
        WHERE study_id = :id AND race IS NULL ORDER BY position, round""",
        id=study_id,
    )
    read, once = setups.settings_reader(session), dict.fromkeys(map(tuple, rows))  # a cell may be in several rounds
    return [StoredCell._make([*row[:3], json.loads(row[3]), row[4], read(*row[4:])]) for row in once]


def finished_runs(session: Session, study_id: int) -> Result:
    """Not those of races. With the optional measures that any run in the database has."""
    in_use = {*RESULT_MEASURES, *session.run("SELECT DISTINCT name FROM measure").scalars()}
    measures = select_list(measure_values(name for name in columns.measures(session) if name in in_use))
    return session.run(
        f"""SELECT dataset, position, seed, fold, result.run_id, overflowed, seconds, iterations AS iterations_done,
            evaluations AS evaluations_done, {measures}, {", ".join(HALVES)}
        FROM study_run JOIN result USING (run_id) WHERE study_id = :id AND race IS NULL""",
        id=study_id,
    )


def finished_run_ids(session: Session, study_id: int) -> list[str]:
    return list(
        session.run("SELECT run_id FROM study_run WHERE study_id = :id AND state = 'done'", id=study_id).scalars()
    )


def scores(
    session: Session, setup_ids: list[str], seeds: range, fold: int, measure: str
) -> dict[tuple[str, int], float | None]:
    """Of the finished runs, by setup and seed."""
    rows = session.run(
        f"""SELECT setup_id, seed, {select_list(measure_values([measure]))}
        FROM run JOIN result ON result.run_id = run.id
        WHERE setup_id IN :ids AND seed >= :first AND seed < :stop AND fold = :fold""",
        ids=setup_ids,
        first=seeds.start,
        stop=seeds.stop,
        fold=fold,
    )
    return {(key, seed): value for key, seed, value in rows}


def results_view(session: Session, study: str, names: Iterable[str]) -> Result:
    selected = ", ".join(f'"{name}"' for name in names)
    sql = f"SELECT {selected} FROM results WHERE study = :study ORDER BY dataset, config_id, seed, fold"
    return session.stream(sql, study=study)


def members(session: Session, study_id: int) -> Result:
    return session.run(
        f"""SELECT DISTINCT run_id, member, {", ".join(MEMBER_MEASURES)} FROM study_run JOIN network USING (run_id)
        WHERE study_id = :id""",
        id=study_id,
    )


def best_weights(session: Session, run_ids: Sequence[str]) -> dict[str, bytes]:
    """Of each run's member with the lowest e_t."""
    sql = "SELECT run_id, weights FROM network WHERE run_id IN :ids ORDER BY e_t DESC"
    return {run_id: bytes(weights) for ids in chunks(run_ids) for run_id, weights in session.run(sql, ids=ids)}


def sample_of_runs(session: Session, study_id: int, count: int) -> list[str]:
    """Finished ones, drawn anew at each call, from the configurations in turn."""
    sql = """SELECT run_id FROM (
        SELECT run_id, row_number() OVER (PARTITION BY coalesce(variant, config_id) ORDER BY random()) AS turn
        FROM study_run WHERE study_id = :id AND state = 'done') AS drawn
        GROUP BY 1 ORDER BY min(turn), random() LIMIT :n"""
    return list(session.run(sql, id=study_id, n=count).scalars())


def trace_values(session: Session, study_id: int, name: str, evaluations: int) -> dict[str, float | None]:
    """Each run's value after its last iteration within a budget; None if not even the first fits."""
    fits = ":budget * result.iterations / result.evaluations"
    if session.postgres:
        value = f"CAST(points[least({fits}, result.iterations)] AS double precision)"
    else:
        value = f"CASE WHEN {fits} > 0 THEN trace_at(points, min({fits}, result.iterations) - 1) END"
    rows = session.run(
        f"""SELECT run_id, {value} FROM study_run JOIN result USING (run_id) JOIN trace USING (run_id)
        WHERE study_id = :id AND trace.name = :name""",
        id=study_id,
        name=name,
        budget=evaluations,
    )
    return {row[0]: row[1] for row in rows}


def provenance(session: Session, study_id: int) -> Sequence[Row]:
    return session.run(
        """SELECT host, cpu, CAST(versions AS text) AS versions, method_version, kernel_version, route,
            count(*) AS runs, count(resumed_from) AS mixed,
            sum(result.seconds) AS seconds, min(finished_at) AS first, max(finished_at) AS last
        FROM study_run JOIN result USING (run_id) JOIN setup ON setup.id = setup_id
        JOIN worker ON worker.id = result.worker_id WHERE study_run.study_id = :id
        GROUP BY 1, 2, 3, 4, 5, 6 ORDER BY 7 DESC""",
        id=study_id,
    ).all()


def finished_run(session: Session, run_id: str) -> StoredRun:
    row = session.run(
        """SELECT run.id, state, seed, fold, kernel_version, cpu, host, attempts, finished_at, route,
            CAST(versions AS text), resumed_from FROM run LEFT JOIN result ON result.run_id = run.id
        LEFT JOIN worker ON worker.id = result.worker_id WHERE run.id = :id""",
        id=run_id.strip().lower(),
    ).first()
    if row is None:
        raise SwarmsweepError(f"There is no run {run_id!r}. The results view lists them as run_id.")
    if row.state != "done":
        raise SwarmsweepError(f"Run {run_id} has no result: it is {row.state}.")
    setup = setups.of_runs(session, [row.id])[row.id]
    return StoredRun._make([row.id, setup, *row[2:-2], json.loads(row[-2]), from_json(row[-1])])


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
    return [extents[run_id] for run_id in run_ids], [*USUAL_TRACES, *sorted(names - set(USUAL_TRACES))]
