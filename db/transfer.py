"""Copying a study between databases of either kind, in one transaction."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.db import bulk, columns, races, setups, studies, submission, views
from swarmsweep.db.connection import Database, Row, Session
from swarmsweep.db.submission import StagedCell

CHUNK_VALUES = 2_000_000
MAX_RUNS_AT_ONCE = 500
PARTS_OF_A_RESULT = ("result", "network", "measure")


class _Copier:
    def __init__(self, source: Session, target: Session) -> None:
        self.source, self.target = source, target
        self._columns: dict[str, list[Any]] = {}

    def rows(self, table: str, key: str, ids: list[str], only: str = "true") -> None:
        if table not in self._columns:
            self._columns[table] = sa.inspect(self.source.connection).get_columns(table)
        described = self._columns[table]
        names = [column["name"] for column in described]
        select = ", ".join(
            f"CAST({c['name']} AS text)" if isinstance(c["type"], sa.JSON) else c["name"] for c in described
        )
        flags = [isinstance(column["type"], sa.Boolean) for column in described]
        found = self.source.run(f"SELECT {select} FROM {table} WHERE {key} IN :ids AND {only}", ids=ids)
        bulk.insert(
            self.target, table, names, ([_plain(*each) for each in zip(row, flags, strict=True)] for row in found)
        )

    def missing(self, table: str, key: str, ids: list[str]) -> None:
        there = set(self.target.run(f"SELECT {key} FROM {table} WHERE {key} IN :ids", ids=ids).scalars())
        for each in sorted(set(ids) - there):
            self.rows(table, key, [each])

    def checkpoint(self, run_id: str) -> None:
        """For a run that waits in the target, and has none there."""
        waits = """UPDATE run SET attempt = attempt + 1 WHERE id = :id AND state = 'pending'
            AND NOT EXISTS (SELECT 1 FROM checkpoint WHERE run_id = :id)"""
        if self.target.run(waits, id=run_id).rowcount:  # a first attempt would not look for a checkpoint
            self.rows("checkpoint", "run_id", [run_id])
            for (part,) in self.source.run("SELECT part FROM checkpoint_part WHERE run_id = :id", id=run_id).all():
                self.rows("checkpoint_part", "run_id", [run_id], f"part = {part:d}")

    def results(self, runs: Sequence[Row]) -> int:
        """Copy the results that the target lacks. A worker there that holds such a run loses its claim."""
        sql = "SELECT id, state FROM run WHERE id IN :ids ORDER BY id {lock}"
        ids = [row.id for row in self.target.run(sql, ids=[run.id for run in runs]) if row.state != "done"]
        self.missing("worker", "id", list({run.worker_id for run in runs}))
        for table in PARTS_OF_A_RESULT:
            self.rows(table, "run_id", ids)
        for name in self.source.run("SELECT DISTINCT name FROM trace WHERE run_id IN :ids", ids=ids).scalars().all():
            traces = bulk.read_traces(self.source, ids, name)
            bulk.insert(self.target, "trace", ("run_id", "name", "points"), ((k, name, v) for k, v in traces.items()))
        self.target.run("DELETE FROM checkpoint WHERE run_id IN :ids", ids=ids)
        self.target.run(
            """UPDATE run SET state = 'done', lease_until = NULL, stray = false, error = NULL,
                attempt = (SELECT attempts FROM result WHERE run_id = run.id) WHERE id IN :ids""",
            ids=ids,
        )
        return len(ids)


def _plain(value: Any, is_flag: bool) -> Any:
    return bool(value) if is_flag else bytes(value) if isinstance(value, memoryview) else value


def _replicates(session: Session, study_id: int) -> Iterable[tuple[int, ...]]:
    return map(
        tuple, session.stream("SELECT replicate_set, seed, fold FROM replicate WHERE study_id = :id", id=study_id)
    )


def _joined(ours: Iterable[StagedCell], theirs: Iterable[StagedCell], their_races: set[int]) -> list[StagedCell]:
    cells = [cell for cell in theirs if cell.race is None or cell.race in their_races]
    cells += (cell for cell in ours if cell.race not in their_races)
    return list({(cell.dataset, cell.position, cell.round): cell for cell in cells}.values())


def _cells(source: Session, study_id: int) -> Iterable[StagedCell]:
    rows = source.stream(
        """SELECT dataset, position, config_id, variant, CAST(levels AS text), setup_id, replicate_set, round,
            race, tuning, dataset_id, CAST(params AS text), method_version, shape, estimated_seconds, shared_seconds, 0
        FROM cell JOIN setup ON setup.id = cell.setup_id WHERE study_id = :id""",
        id=study_id,
    )
    return map(StagedCell._make, rows)


class Copied(NamedTuple):
    results: int  # new to the target
    kept_as: str | None  # the name that a different study there has now
    merged: bool  # the target's study had all these runs already, and is as it was


def copy_study(source_database: Database, target_database: Database, study_id: int) -> Copied:
    files = source_database.address.file, target_database.address.file
    if source_database.address.url == target_database.address.url or (
        files[0] and files[1] and files[0].samefile(files[1])
    ):
        raise SwarmsweepError("The source and the target are the same database.")
    with source_database.snapshot() as source, target_database.write(stall_seconds=0) as target:
        target.lock_structure()
        name, copier = studies.name_of(source, study_id), _Copier(source, target)
        study, there = studies.find(source, name), studies.find(target, name) if name in studies.names(target) else None

        def column(sql: str) -> list[Any]:
            return list(source.run(sql, id=study.id).scalars())

        views.extend(target, columns.known(source))
        copier.missing(
            "dataset",
            "id",
            column("SELECT DISTINCT dataset_id FROM cell JOIN setup ON setup.id = setup_id WHERE study_id = :id"),
        )
        cells, replicates, ours = (
            _cells(source, study.id),
            _replicates(source, study.id),
            races.of_study(source, study.id),
        )
        theirs = races.of_study(target, there.id) if there else []
        same_races = [race.plan for race in ours] == [race.plan for race in theirs]
        if there and ours and same_races:  # each race goes on from where it is furthest
            ahead = {
                b.number
                for a, b in zip(ours, theirs, strict=True)
                if (b.rounds, bool(b.winner)) > (a.rounds, bool(a.winner))
            }
            ours = [theirs[race.number] if race.number in ahead else race for race in ours]
            cells = _joined(cells, _cells(target, there.id), ahead)
            replicates = {*replicates, *_replicates(target, there.id)}
        estimated = submission.stage(target, cells, replicates)
        kept_as, merged = None, bool(there and same_races and submission.is_part_of(target, there.id))
        if merged:
            submission.unstage(target)
        else:
            priority = studies.priority(source, study.id)
            new_id, kept_as = submission.store(target, name, study.definition, study.source, priority, estimated.new)
            races.store(target, new_id, ours)
            studies.set_paused(target, new_id, there.paused if there and not kept_as else study.paused)
            setups.write_defaults(target, columns.parameters(target).keys() - columns.parameters(source).keys())

        done = source.run(
            """SELECT DISTINCT run_id AS id, result.worker_id, iterations FROM study_run JOIN result USING (run_id)
            WHERE study_id = :id ORDER BY 1""",
            id=study.id,
        ).all()
        size = min(MAX_RUNS_AT_ONCE, max(1, CHUNK_VALUES // max((run.iterations for run in done), default=1)))
        copied = sum(copier.results(chunk) for chunk in bulk.chunks(done, size))

        for run_id in column(
            "SELECT DISTINCT run_id FROM study_run JOIN checkpoint USING (run_id) WHERE study_id = :id"
        ):
            copier.checkpoint(run_id)
        for run in source.run(
            "SELECT run_id AS id, failures, error FROM study_run WHERE study_id = :id AND state = 'failed'", id=study.id
        ):
            target.run(  # unless a study that was there wants it, and has yet to try
                """UPDATE run SET state = 'failed', solo = true, failures = :failures, error = :error
                WHERE id = :id AND state = 'pending'
                AND NOT EXISTS (SELECT 1 FROM study_run WHERE run_id = :id AND (study <> :name OR :was_there))""",
                name=name,
                was_there=bool(there and not kept_as),
                **run._asdict(),
            )
    return Copied(copied, kept_as, merged)
