"""Storing a study. It is staged in temporary tables, compared with what is there, and stored as a whole."""

import itertools
import json
import shlex
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from swarmsweep.db import bulk, studies
from swarmsweep.db.connection import Session
from swarmsweep.study.errors import SwarmsweepError

ANALYSE_ABOVE = 1000  # new runs; past this the planner needs fresh statistics at once


class StagedCell(NamedTuple):
    dataset: str
    position: int
    config_id: str
    variant: str | None
    levels: str
    setup_id: str
    dataset_id: str
    params: str
    method_version: int
    shape: str
    seconds: float
    shared_seconds: float
    bytes: int


class Tally(NamedTuple):
    """What a staged study needs. Runs that two of its configurations share count once."""

    runs: int
    new: int
    done: int
    seconds: float  # of one core, for the runs that have no result yet
    bytes: int


def stage(session: Session, cells: Iterable[StagedCell], seeds: Iterable[int]) -> Tally:
    text = 'text COLLATE "C"' if session.postgres else "text"
    types: dict[Any, str] = {int: "bigint", float: "double precision"}
    columns = ", ".join(f"{name} {types.get(kind, text)}" for name, kind in StagedCell.__annotations__.items())
    session.run(f"CREATE TEMPORARY TABLE new_cell ({columns})")
    session.run("CREATE TEMPORARY TABLE new_seed (seed bigint PRIMARY KEY)")
    bulk.insert(session, "new_cell", StagedCell._fields, cells)
    bulk.insert(session, "new_seed", ["seed"], ((seed,) for seed in seeds))
    session.run(
        """CREATE TEMPORARY TABLE new_setup AS
        SELECT DISTINCT setup_id AS id, dataset_id, params, method_version, shape, seconds, shared_seconds, bytes
        FROM new_cell"""
    )
    session.run("CREATE UNIQUE INDEX new_setup_id ON new_setup (id)")
    _analyse(session, "new_cell", "new_seed", "new_setup")

    sums = "count(*), coalesce(sum(seconds), 0), coalesce(sum(bytes), 0)"
    seed_count = session.run("SELECT count(*) FROM new_seed").scalar_one()
    runs, seconds, size = (seed_count * each for each in session.run(f"SELECT {sums} FROM new_setup").one())
    stored = session.run(
        f"""SELECT run.state, {sums} FROM new_setup JOIN run ON run.setup_id = new_setup.id
        WHERE run.seed + 0 IN (SELECT seed FROM new_seed) GROUP BY run.state"""
    ).all()
    done, done_seconds, done_size = next((row[1:] for row in stored if row.state == "done"), (0, 0, 0))
    new = runs - sum(row[1] for row in stored)
    # A run's estimate has its share of a full group's time in the interpreter, and each shape's last group is not full.
    shapes = "SELECT max(shared_seconds) AS seconds FROM new_setup GROUP BY shape"
    last_groups = session.run(f"SELECT sum(seconds) FROM ({shapes}) AS shapes").scalar_one() * (1 - done / runs)
    return Tally(runs, new, done, max(0.0, seconds - done_seconds) + last_groups, int(size - done_size))


def store(
    session: Session, name: str, definition: Mapping[str, Any], source: str, priority: int, new: int
) -> tuple[int, str | None]:
    """Store the staged study. Return its id, and the name under which an earlier form of it was kept."""
    kept_as = _keep_aside(session, earlier) if (earlier := displaced(session, name)) else None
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
    for table in ("cell", "study_seed"):
        session.run(f"DELETE FROM {table} WHERE study_id = :id", id=study_id)
    session.run("INSERT INTO study_seed SELECT :id, seed FROM new_seed", id=study_id)
    session.run(
        f"""INSERT INTO cell SELECT :id, dataset, position, config_id, variant,
            {_as(session, "levels", "json")}, setup_id FROM new_cell""",
        id=study_id,
    )
    if new > ANALYSE_ABOVE:
        _analyse(session, "setup", "run", "cell", "study_seed", "study")
    unstage(session)
    return study_id, kept_as


def unstage(session: Session) -> None:
    for table in ("new_cell", "new_seed", "new_setup"):
        session.run(f"DROP TABLE {table}")


def is_part_of(session: Session, study_id: int) -> bool:
    """Whether the stored study has every staged run."""
    return not session.run(
        """SELECT EXISTS (SELECT 1 FROM new_setup
            WHERE NOT EXISTS (SELECT 1 FROM cell WHERE study_id = :id AND cell.setup_id = new_setup.id))
        OR EXISTS (SELECT 1 FROM new_seed
            WHERE NOT EXISTS (SELECT 1 FROM study_seed WHERE study_id = :id AND study_seed.seed = new_seed.seed))""",
        id=study_id,
    ).scalar_one()


def _would_drop_runs(session: Session, study_id: int) -> bool:
    return session.run(
        """SELECT EXISTS (SELECT 1 FROM cell WHERE study_id = :id
            AND NOT EXISTS (SELECT 1 FROM new_setup WHERE new_setup.id = cell.setup_id))
        OR EXISTS (SELECT 1 FROM study_seed WHERE study_id = :id
            AND NOT EXISTS (SELECT 1 FROM new_seed WHERE new_seed.seed = study_seed.seed))""",
        id=study_id,
    ).scalar_one()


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


def _keep_aside(session: Session, study: studies.StoredStudy) -> str:
    taken = set(studies.names(session))
    kept_as = next(free for number in itertools.count(1) if (free := f"{study.name}@{number}") not in taken)
    session.run("UPDATE study SET name = :name, paused = true WHERE id = :id", name=kept_as, id=study.id)
    return kept_as


def _insert_runs(session: Session) -> None:
    session.run(
        f"""INSERT INTO setup SELECT id, dataset_id, {_as(session, "params", "jsonb")}, method_version, shape, seconds,
            shared_seconds FROM new_setup WHERE true ON CONFLICT DO NOTHING"""
    )
    session.run(
        """INSERT INTO run (id, setup_id, seed)
        SELECT new_setup.id || '-' || new_seed.seed, new_setup.id, new_seed.seed FROM new_setup CROSS JOIN new_seed
        WHERE true ORDER BY new_setup.id, new_seed.seed ON CONFLICT DO NOTHING"""
    )


def _as(session: Session, column: str, postgres_type: str) -> str:
    return f"CAST({column} AS {postgres_type})" if session.postgres else column


def _analyse(session: Session, *tables: str) -> None:
    if session.postgres:
        session.run(f"ANALYZE {', '.join(tables)}")
