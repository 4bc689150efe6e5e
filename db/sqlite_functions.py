"""The SQL functions that the `traces` and `summary` views need on SQLite."""

import math
import sqlite3
import statistics
import struct
from collections.abc import Callable
from typing import Any

_FLOAT32 = struct.Struct("<f")
STEP_DIGITS = 2 * _FLOAT32.size  # of a value in a step


def _trace_at(points: bytes | None, index: int) -> float | None:
    if points is None or _FLOAT32.size * index >= len(points):
        return None
    return _FLOAT32.unpack_from(points, _FLOAT32.size * index)[0]


def _steps(count: int, *traces: bytes | None) -> str:
    """A JSON array with a text per iteration: its values in hex, up to the last trace that the run has.

    Reading a value from its blob would copy the whole blob each time. A gap is NaN, which SQLite turns into NULL.
    """
    import numpy as np

    present = {index: np.frombuffer(trace, "<f4") for index, trace in enumerate(traces) if trace}
    values = np.full((count, max(present, default=0) + 1), np.nan, "<f4")
    for index, points in present.items():
        values[: len(points), index] = points
    texts = values.tobytes().hex(",", values[0].nbytes).replace(",", '","')
    return f'["{texts}"]'


def _step_value(step: str, column: int) -> float:
    return _FLOAT32.unpack_from(bytes.fromhex(step), _FLOAT32.size * column)[0]


def _stddev(values: list[float]) -> float | None:
    if len(values) < 2:
        return None
    return math.inf if any(map(math.isinf, values)) else statistics.stdev(values)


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
    connection.create_function("steps", -1, _steps, deterministic=True)
    connection.create_function("step_value", 2, _step_value, deterministic=True)
    connection.create_aggregate("median", 1, _aggregate(statistics.median))
    connection.create_aggregate("stddev", 1, _aggregate(_stddev))
