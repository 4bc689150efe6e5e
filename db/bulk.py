"""Many rows at once: binary COPY on PostgreSQL, executemany on SQLite. Arrays are float32."""

import io
import itertools
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from swarmsweep.core.arrays import Array
from swarmsweep.db.connection import Session

CHUNK_ROWS = 10_000
COPY_BYTES = 65_536  # in a message: the server counts its progress by whole ones

# https://www.postgresql.org/docs/current/sql-copy.html, "Binary Format"
_HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)
_TRAILER = b"\xff\xff"
_LENGTH = struct.Struct(">i")
_ARRAY_HEADER = struct.Struct(">5i")  # dimensions, has nulls, element type, length, first index
_ELEMENT = np.dtype([("length", ">i4"), ("value", ">f4")])
_FLOAT4_OID = 700


def _array_bytes(values: Array) -> bytes:
    elements = np.empty(len(values), _ELEMENT)
    elements["length"], elements["value"] = 4, values
    return _ARRAY_HEADER.pack(1, 0, _FLOAT4_OID, len(values), 1) + elements.tobytes()


_ENCODERS: dict[type, Callable[[Any], bytes]] = {
    str: str.encode,
    bytes: bytes,
    bool: struct.Struct("?").pack,
    int: struct.Struct(">q").pack,
    float: struct.Struct(">d").pack,
    np.ndarray: _array_bytes,
}


def _field(value: Any) -> bytes:
    if value is None:
        return _LENGTH.pack(-1)
    content = _ENCODERS[type(value)](value)
    return _LENGTH.pack(len(content)) + content


def chunks[T](items: Iterable[T], size: int = CHUNK_ROWS) -> Iterator[tuple[T, ...]]:
    return itertools.batched(items, size, strict=False)


def insert(session: Session, table: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    target = f"{table} ({', '.join(columns)})"
    width = struct.pack(">h", len(columns))
    cursor = session.driver.cursor()
    for chunk in chunks(rows):
        if session.postgres:
            body = b"".join([_HEADER, *(width + b"".join(map(_field, row)) for row in chunk), _TRAILER])
            cursor.copy_expert(f"COPY {target} FROM STDIN (FORMAT binary)", io.BytesIO(body), size=COPY_BYTES)
        else:
            cursor.executemany(
                f"INSERT INTO {target} VALUES ({', '.join('?' * len(columns))})",
                ([v.astype("<f4").tobytes() if type(v) is np.ndarray else v for v in row] for row in chunk),
            )


def read_traces(session: Session, run_ids: Sequence[str], name: str, at: Array | None = None) -> dict[str, Array]:
    """The named trace of each of these runs that has one: whole, or `at` some indices, clipped to its length."""
    query = "SELECT run_id, points FROM trace WHERE name = {} AND run_id IN {}"
    if not session.postgres:
        traces = {
            run_id: np.frombuffer(points, "<f4")
            for chunk in chunks(run_ids)
            for run_id, points in session.run(query.format(":name", ":ids"), name=name, ids=chunk)
        }
        return traces if at is None else {run_id: trace.take(at, mode="clip") for run_id, trace in traces.items()}
    if at is not None:
        # Sending a value costs the server more than unpacking it. The slice and OFFSET make it unpack only once.
        picks = ", ".join(f"coalesce(whole[{max(index, 0) + 1:d}], whole[cardinality(whole)])" for index in at)
        unpacked = f"SELECT run_id, points[:] AS whole FROM ({query}) AS stored OFFSET 0"
        query = f"SELECT run_id, ARRAY[{picks}] FROM ({unpacked}) AS unpacked"
    traces = {}
    cursor = session.driver.cursor()
    for chunk in chunks(run_ids, 256):
        stream = io.BytesIO()
        select = cursor.mogrify(query.format("%s", "%s"), (name, chunk)).decode()
        cursor.copy_expert(f"COPY ({select}) TO STDOUT (FORMAT binary)", stream)
        stream.seek(len(_HEADER))
        while stream.read(2) != _TRAILER:
            run_id, points = (stream.read(_LENGTH.unpack(stream.read(4))[0]) for _ in range(2))
            elements = np.frombuffer(points, _ELEMENT, offset=_ARRAY_HEADER.size)
            traces[run_id.decode()] = elements["value"].astype(np.float32)
    return traces
