"""The SQL functions that the `traces` and `summary` views need on SQLite."""

import math
import sqlite3
import statistics
import struct
from collections.abc import Callable
from typing import Any

_FLOAT32 = struct.Struct("<f")


def _trace_at(points: bytes | None, index: int) -> float | None:
    if points is None or _FLOAT32.size * index >= len(points):
        return None
    value: float = _FLOAT32.unpack_from(points, _FLOAT32.size * index)[0]
    return value


def _stddev(values: list[float]) -> float | None:
    if len(values) < 2:
        return None
    return math.inf if math.inf in values else statistics.stdev(values)


def _aggregate(reduce: Callable[[list[float]], float | None]) -> Any:
    class Aggregate(list[float]):
        def step(self, value: float | None) -> None:
            if value is not None:
                self.append(value)

        def finalize(self) -> float | None:
            return reduce(self) if self else None

    return Aggregate


def register(connection: sqlite3.Connection) -> None:
    connection.create_function("trace_at", 2, _trace_at, deterministic=True)
    # A JSON array of that length: json_each then counts through a trace.
    connection.create_function("steps", 1, lambda count: str([0] * count), deterministic=True)
    connection.create_aggregate("median", 1, _aggregate(statistics.median))
    connection.create_aggregate("stddev", 1, _aggregate(_stddev))
