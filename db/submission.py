"""Storing a study. It is staged in temporary tables, compared with what is there, and stored as a whole."""

import itertools
import json
import shlex
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.db import bulk, studies
from swarmsweep.db.backlog import PendingRun
from swarmsweep.db.connection import Session

ANALYSE_ABOVE = 1000  # new runs; past this the planner needs fresh statistics at once


class StagedCell(NamedTuple):
    dataset: str
    position: int
    config_id: str
    variant: str | None
    levels: str
    setup_id: str
    replicate_set: int
    round: int
    race: int | None
    tuning: str | None
    dataset_id: str
    params: str
    method_version: int
    shape: str
    seconds: float
    shared_seconds: float
    bytes: int


class RunEstimate(NamedTuple):
    """What a staged study needs. Runs that two of its configurations share count once."""

    runs: int
    new: int
    done: int
    seconds: float  # of one core, for the runs that have no result yet
    bytes: int


def _fill_temporary_tables(session: Session, cells: Iterable[StagedCell], replicates: Iterable[Sequence[int]]) -> None:
    types: dict[Any, str] = {int: "bigint", int | None: "bigint", float: "double precision"}
    columns = ", ".join(f"{name} {types.get(kind, '{key}')}" for name, kind in StagedCell.__annotations__.items())
    session.run(f"CREATE TEMPORARY TABLE new_cell ({columns})")
    session.run(
        """CREATE TEMPORARY TABLE new_replicate (replicate_set bigint, seed bigint, fold bigint,
        PRIMARY KEY (replicate_set, seed, fold))"""
    )
    bulk.insert(session, "new_cell", StagedCell._fields, cells)
    bulk.insert(session, "new_replicate", ("replicate_set", "seed", "fold"), replicates)
    session.run(
        """CREATE TEMPORARY VIEW new_run AS
        SELECT setup_id, seed, fold FROM new_cell JOIN new_replicate USING (replicate_set)"""
    )


def stage(session: Session, cells: Iterable[StagedCell], replicates: Iterable[Sequence[int]]) -> RunEstimate:
    """`replicates` are rows of (replicate set, seed, fold). No two rounds of a cell may share a replicate."""
    _fill_temporary_tables(session, cells, replicates)
    session.run("CREATE INDEX new_cell_by_setup ON new_cell (setup_id, replicate_set)")
    # Only a setup with several sets of replicates has its runs counted one by one.
    session.run(
        """CREATE TEMPORARY TABLE new_setup AS SELECT setup_id AS id, min(shape) AS shape, min(seconds) AS seconds,
            min(shared_seconds) AS shared_seconds, min(bytes) AS bytes,
            CASE WHEN min(replicate_set) = max(replicate_set) THEN min(size) ELSE (SELECT count(*) FROM (
                SELECT DISTINCT seed, fold FROM new_cell AS own JOIN new_replicate USING (replicate_set)
                WHERE own.setup_id = new_cell.setup_id) AS each_once) END AS runs
        FROM new_cell JOIN (SELECT replicate_set, count(*) AS size FROM new_replicate GROUP BY 1) AS sizes
        USING (replicate_set) GROUP BY setup_id"""
    )
    _analyse(session, "new_cell", "new_replicate", "new_setup")

    sql = "SELECT sum(runs), sum(runs * seconds), sum(runs * bytes) FROM new_setup"
    runs, seconds, size = map(float, session.run(sql).one())
    stored = session.run(
        """SELECT state, count(*), sum(seconds), sum(bytes) FROM new_setup CROSS JOIN run
        WHERE run.setup_id = new_setup.id AND EXISTS (SELECT 1 FROM new_run
            WHERE (new_run.setup_id, new_run.seed, new_run.fold) = (run.setup_id, run.seed + 0, run.fold))
        GROUP BY state"""  # "+ 0" as in the view study_run
    ).all()
    done, done_seconds, done_size = next((row[1:] for row in stored if row.state == "done"), (0, 0, 0))
    new = runs - sum(row[1] for row in stored)
    # A run's estimate has its share of a full group's time in the interpreter, and each shape's last group is not full.
    shapes = "SELECT max(shared_seconds) AS seconds FROM new_setup GROUP BY shape"
    last_groups = session.run(f"SELECT sum(seconds) FROM ({shapes}) AS shapes").scalar_one() * (1 - done / runs)
    session.run("DROP TABLE new_setup")
    return RunEstimate(
        int(runs), int(new), done, max(0.0, seconds - done_seconds) + last_groups, int(size) - int(done_size)
    )


def store(
    session: Session, name: str, definition: Mapping[str, Any], source: str, priority: int, new: int
) -> tuple[int, str | None]:
    """Store the staged study. Return its id, and the name under which an earlier form of it was kept."""
    kept_as = _rename_and_pause(session, earlier) if (earlier := displaced(session, name)) else None
    session.run(
        """INSERT INTO study (name, definition, source, submitted_at, priority)
        VALUES (:name, :definition, :source, {now}, :priority)
        ON CONFLICT (name) DO UPDATE SET definition = excluded.definition, source = excluded.source,
            priority = excluded.priority, paused = false, epoch = NULL""",
        name=name,
        definition=json.dumps(definition),
        source=source,
        priority=priority,
    )
    study_id = studies.find(session, name).id
    if new:
        _insert_runs(session)
    for table in ("cell", "replicate"):
        session.run(f"DELETE FROM {table} WHERE study_id = :id", id=study_id)
    _insert_cells(session, study_id)
    if new > ANALYSE_ABOVE:
        _analyse(session, "setup", "run", "cell", "replicate", "study")
    unstage(session)
    return study_id, kept_as


def append(
    session: Session, study_id: int, cells: Iterable[StagedCell], replicates: Iterable[Sequence[int]]
) -> list[PendingRun]:
    """Add cells to a stored study, and return those of their runs that wait. `replicates` has the sets they use."""
    _fill_temporary_tables(session, cells, replicates)
    _analyse(session, "new_cell", "new_replicate")
    _insert_runs(session)
    _insert_cells(session, study_id)
    rows = session.run(
        """SELECT DISTINCT run.id, shape, estimated_seconds, shared_seconds, solo, run.seed
        FROM new_run CROSS JOIN run CROSS JOIN setup
        WHERE (run.setup_id, run.seed, run.fold) = (new_run.setup_id, new_run.seed, new_run.fold)
            AND setup.id = run.setup_id AND state || '' = 'pending'
        ORDER BY estimated_seconds DESC, shape, run.seed, run.id"""
    ).all()
    unstage(session)
    return [PendingRun._make(row[:-1]) for row in rows]


def _insert_cells(session: Session, study_id: int) -> None:
    sql = """INSERT INTO replicate SELECT :id, seed, replicate_set, fold FROM new_replicate
        WHERE true ON CONFLICT DO NOTHING"""
    session.run(sql, id=study_id)
    session.run(
        """INSERT INTO cell SELECT :id, dataset, position, config_id, variant, CAST(levels AS {json}), setup_id,
        replicate_set, round, race, tuning FROM new_cell""",
        id=study_id,
    )


def replicates_in(session: Session, study_id: int, sets: Collection[int]) -> list[tuple[int, int, int]]:
    sql = "SELECT replicate_set, seed, fold FROM replicate WHERE study_id = :id AND replicate_set = :key"
    return [(key, seed, fold) for each in sets for key, seed, fold in session.run(sql, id=study_id, key=each)]


def unstage(session: Session) -> None:
    for name in ("VIEW new_run", "TABLE new_cell", "TABLE new_replicate"):
        session.run(f"DROP {name}")


def is_part_of(session: Session, study_id: int) -> bool:
    """Whether the stored study has every staged run."""
    sql = """SELECT 1 FROM new_run WHERE NOT EXISTS (SELECT 1 FROM cell JOIN replicate USING (study_id, replicate_set)
        WHERE study_id = :id AND (setup_id, seed, fold) = (new_run.setup_id, new_run.seed, new_run.fold)) LIMIT 1"""
    return not session.run(sql, id=study_id).first()


def _would_drop_runs(session: Session, study_id: int) -> bool:
    sql = """SELECT 1 FROM cell JOIN replicate USING (study_id, replicate_set) WHERE study_id = :id AND NOT EXISTS (
        SELECT 1 FROM new_run WHERE (setup_id, seed, fold) = (cell.setup_id, replicate.seed, replicate.fold)) LIMIT 1"""
    return bool(session.run(sql, id=study_id).first())


def displaced(session: Session, name: str) -> studies.StoredStudy | None:
    """The stored study of that name, if the staged one lacks some of its runs. Raises if it is running."""
    if name not in studies.names(session) or not _would_drop_runs(session, (study := studies.find(session, name)).id):
        return None
    if studies.is_running(session, study):
        raise SwarmsweepError(
            f"A different study named {name!r} is running, and this one would displace it. Nothing was stored. "
            f"Give this one another name or, to replace that one, first run: swarmsweep pause {shlex.quote(name)}"
        )
    return study


def _rename_and_pause(session: Session, study: studies.StoredStudy) -> str:
    taken = set(studies.names(session))
    kept_as = next(free for number in itertools.count(1) if (free := f"{study.name}@{number}") not in taken)
    session.run("UPDATE study SET name = :name, paused = true WHERE id = :id", name=kept_as, id=study.id)
    return kept_as


def _insert_runs(session: Session) -> None:
    """A run's id is SETUP-SEED, and from its second fold on SETUP-SEED-FOLD. "WHERE true" is for SQLite's parser."""
    session.run(
        """INSERT INTO setup SELECT setup_id, dataset_id, CAST(params AS {jsonb}), method_version, shape, seconds,
        shared_seconds FROM new_cell WHERE true ORDER BY setup_id ON CONFLICT DO NOTHING"""
    )
    session.run(
        """INSERT INTO run (id, setup_id, seed, fold)
        SELECT setup_id || '-' || seed || CASE fold WHEN 0 THEN '' ELSE '-' || fold END, setup_id, seed, fold
        FROM new_run WHERE true ORDER BY setup_id, seed, fold ON CONFLICT DO NOTHING"""
    )


def _analyse(session: Session, *tables: str) -> None:
    if session.postgres:
        session.run(f"ANALYZE {', '.join(tables)}")
