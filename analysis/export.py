"""A study's results and traces as files, written piece by piece."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from swarmsweep.db import bulk, reading, studies, views
from swarmsweep.db.connection import Database
from swarmsweep.db.spreadsheet import inert

CHUNK_VALUES = 500_000

_TYPES = {"int": pa.int64(), "float": pa.float64(), "str": pa.string(), "bool": pa.bool_()}
_NAMES = dict.fromkeys(("study", "run_id", "dataset", "config_id", "variant"), "str") | {"seed": "int"}


def result_tables(database: Database, name: str, for_spreadsheet: bool = False) -> Iterator[pa.Table]:
    """The study's rows of the `results` view, in one set of types whatever the database."""
    with database.read() as session:
        studies.find(session, name)
        kinds = _NAMES | views.known_parameters(session) | dict.fromkeys(views.measure_values(session), "float")
        kinds |= {"overflowed": "bool", "seconds": "float", "iterations_done": "int", "evaluations_done": "int"}
        schema = pa.schema({column: _TYPES[kind] for column, kind in kinds.items()})
        yield schema.empty_table()
        columns = ", ".join(f'"{column}"' for column in kinds)
        rows = session.stream(
            f"SELECT {columns} FROM results WHERE study = :name ORDER BY dataset, config_id, seed", name=name
        )
        for chunk in bulk.chunks(rows):
            arrays = [
                pa.array(list(map(inert, values)) if for_spreadsheet and kind == "str" else values)
                for values, kind in zip(zip(*chunk, strict=True), kinds.values(), strict=True)
            ]
            yield pa.table(arrays, names=list(kinds)).cast(schema)


def run_traces(database: Database, run_ids: list[str]) -> Iterator[pa.Table]:
    """A row per run and iteration."""
    with database.read() as session:
        runs, names = reading.trace_extents(session, run_ids)
    keys = {"run_id": pa.string(), "iteration": pa.int64(), "evaluations": pa.int64()}
    schema = pa.schema(keys | dict.fromkeys(names, pa.float32()))
    yield schema.empty_table()
    for chunk in bulk.chunks(runs, max(1, CHUNK_VALUES // max((run[1] for run in runs), default=1))):
        ids, lengths, budgets = map(np.array, zip(*chunk, strict=True))
        owner = np.repeat(np.arange(len(ids)), lengths)
        iteration = np.concatenate([np.arange(1, length + 1) for length in lengths])
        columns = [pa.array(ids.tolist()).take(owner), iteration, iteration * budgets[owner] // lengths[owner]]
        with database.read() as session:
            for name in names:
                found = bulk.read_traces(session, ids.tolist(), name)
                values = np.concatenate([found.get(run[0], np.full(run[1], np.nan, np.float32)) for run in chunk])
                columns.append(pa.array(values, mask=np.isnan(values)))
        yield pa.table(columns, schema=schema)


def study_traces(database: Database, name: str) -> Iterator[pa.Table]:
    with database.read() as session:
        run_ids = {row.run_id for row in reading.finished_runs(session, studies.find(session, name).id)}
    return run_traces(database, sorted(run_ids))


def _write(tables: Iterable[pa.Table], path: Path) -> Path:
    """The first table gives the columns. The file appears only when it is whole."""
    tables = iter(tables)
    schema = next(tables).schema
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{path.name}.part")
    try:
        if path.suffix == ".csv":
            writer = pyarrow.csv.CSVWriter(unfinished, schema)
        else:
            # Delta coding would be faster for the integers, but fastparquet reads it as wrong numbers.
            repeating = [field.name for field in schema if not pa.types.is_floating(field.type)]
            writer = pyarrow.parquet.ParquetWriter(unfinished, schema, compression="zstd", use_dictionary=repeating)
        with writer:
            for table in tables:
                writer.write_table(table)
        return unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def export(database: Database, name: str, folder: Path, suffix: str, traces: bool) -> list[Path]:
    paths = [_write(result_tables(database, name, suffix == "csv"), folder / f"results.{suffix}")]
    if traces:
        paths.append(_write(study_traces(database, name), folder / f"traces.{suffix}"))
    return paths
