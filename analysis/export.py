"""A study's results and traces as files, written piece by piece."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from swarmsweep.analysis.output import FileSet, Writer
from swarmsweep.core.arrays import Array
from swarmsweep.core.formatting import escape_formula
from swarmsweep.db import bulk, columns, reading, studies
from swarmsweep.db.connection import Database, Session

CHUNK_VALUES = 500_000

_TYPES = {"int": pa.int64(), "float": pa.float64(), "str": pa.string(), "bool": pa.bool_()}
_NAMES = dict.fromkeys(("study", "run_id", "dataset", "config_id", "variant"), "str") | {"seed": "int", "fold": "int"}


def result_tables(session: Session, name: str, for_spreadsheet: bool = False) -> Iterator[pa.Table]:
    """The study's rows of the `results` view, in one set of types whatever the database."""
    studies.find(session, name)
    kinds = _NAMES | columns.parameters(session) | dict.fromkeys(columns.measures(session), "float")
    kinds |= {"overflowed": "bool", "seconds": "float", "iterations_done": "int", "evaluations_done": "int"}
    kinds |= {"phase": "str", "tuning": "str", "race_round": "int"}
    schema = pa.schema({column: _TYPES[kind] for column, kind in kinds.items()})
    yield schema.empty_table()
    for chunk in bulk.chunks(reading.results_view(session, name, kinds)):
        arrays = [
            pa.array(list(map(escape_formula, values)) if for_spreadsheet and kind == "str" else values)
            for values, kind in zip(zip(*chunk, strict=True), kinds.values(), strict=True)
        ]
        yield pa.table(arrays, names=list(kinds)).cast(schema)


@lru_cache(16)
def _steps(iterations: int, evaluations: int) -> tuple[Array, Array]:
    return (numbers := np.arange(1, iterations + 1)), numbers * evaluations // iterations


def run_traces(database: Database, run_ids: list[str], coded: bool = False) -> Iterator[pa.Table]:
    """A row per run and iteration. With `coded`, run ids come as a dictionary, which spares Parquet making one."""
    with database.read() as session:
        runs, names = reading.trace_extents(session, run_ids)
    id_type = pa.dictionary(pa.int32(), pa.string()) if coded else pa.string()
    keys = {"run_id": id_type, "iteration": pa.int64(), "evaluations": pa.int64()}
    schema = pa.schema(keys | dict.fromkeys(names, pa.float32()))
    yield schema.empty_table()
    for chunk in bulk.chunks(runs, max(1, CHUNK_VALUES // max((run[1] for run in runs), default=1))):
        ids, lengths, _ = map(np.array, zip(*chunk, strict=True))
        owner = np.repeat(np.arange(len(ids), dtype=np.int32), lengths)
        steps = [_steps(*run[1:]) for run in chunk]
        arrays = [
            pa.DictionaryArray.from_arrays(owner, ids.tolist()).cast(id_type),
            np.concatenate([each for each, _ in steps]),
            np.concatenate([each for _, each in steps]),
        ]
        with database.read() as session:
            for name in names:
                found = bulk.read_traces(session, ids.tolist(), name)
                values = np.concatenate(
                    [found[run[0]] if run[0] in found else np.full(run[1], np.nan, np.float32) for run in chunk]
                )
                arrays.append(pa.array(values, mask=None if len(found) == len(chunk) else np.isnan(values)))
        yield pa.table(arrays, schema=schema)


def _write(tables: Iterable[pa.Table], path: Path) -> None:
    """The first table gives the columns."""
    tables = iter(tables)
    schema = next(tables).schema
    if path.suffix == ".csv":
        writer = pyarrow.csv.CSVWriter(path, schema)
    else:
        # Delta coding would be faster for the integers, but fastparquet reads it as wrong numbers.
        repeating = [field.name for field in schema if not pa.types.is_floating(field.type)]
        writer = pyarrow.parquet.ParquetWriter(
            path,
            schema,
            compression="zstd",
            use_dictionary=repeating,
            write_statistics=repeating,
            write_batch_size=65_536,
            store_schema=False,
        )
    with writer, ThreadPoolExecutor(1) as thread:  # the next table is read while this one is written
        writing = thread.submit(lambda: None)
        for table in tables:
            writing.result()
            writing = thread.submit(writer.write_table, table)
        writing.result()


def export(database: Database, name: str, folder: Path, suffix: str, traces: bool, force: bool) -> list[Path]:
    """Both files hold the same runs, even of a study that is still growing."""
    names, writer = [f"{stem}.{suffix}" for stem in ("results", "traces")[: 1 + traces]], Writer.beside(database, force)
    with ExitStack() as writing:
        with database.snapshot() as session:
            study = studies.find(session, name)
            run_ids = reading.finished_run_ids(session, study.id)
            staging = writing.enter_context(writer.folder(folder, FileSet.of(f"{suffix} export", study, run_ids)))
            _write(result_tables(session, name, suffix == "csv"), staging / names[0])
        if traces:
            _write(run_traces(database, sorted(set(run_ids)), suffix == "parquet"), staging / names[1])
    return [folder / each for each in names]
