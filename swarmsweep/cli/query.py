"""`sql`."""

import csv
import itertools
import json
import math
import sys
from collections.abc import Callable, Iterable, Iterator
from enum import StrEnum
from typing import Annotated, Any

import typer

from swarmsweep.api import DEFAULT_DB
from swarmsweep.cli.database import opened
from swarmsweep.cli.options import Db
from swarmsweep.cli.output import print_table

MAX_TABLE_ROWS = 10_000

_ALREADY_PLAIN = {float, int, type(None)}


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


def _converted(rows: Iterable[tuple[Any, ...]], convert: Callable[[Any], Any]) -> Iterator[list[Any]]:
    return ([value if type(value) in _ALREADY_PLAIN else convert(value) for value in row] for row in rows)


def _for_json(value: Any) -> Any:
    """JSON has no infinity. This spelling is one that Python's float() and JavaScript's Number() read."""
    return json.dumps(value) if isinstance(value, float) and not math.isfinite(value) else value


def sql(
    query: Annotated[str, typer.Argument(help="One SQL query.")],
    format: Annotated[Format, typer.Option(case_sensitive=False, help="How to print the rows.")] = Format.table,
    db: Db = DEFAULT_DB,
) -> None:
    """Run a read-only SQL query.

    The views are results, traces, summary, progress, members, runs and winners. For example:

    \b
    swarmsweep sql "SELECT dataset, config_id, n, e_g_mean FROM summary"
    """
    from swarmsweep.core.formatting import escape_formula
    from swarmsweep.db import query as queries

    with queries.query(opened(db), query) as answer:
        rows = _converted(
            answer.rows, (lambda value: escape_formula(queries.plain(value))) if format is Format.csv else queries.plain
        )
        if format is Format.table:
            print_table(answer.columns, itertools.islice(rows, MAX_TABLE_ROWS))
            if next(rows, None):
                typer.echo(f"These are the first {MAX_TABLE_ROWS:,} rows. --format csv gives all.", err=True)
        elif format is Format.csv:
            csv.writer(sys.stdout, lineterminator="\n").writerows(
                itertools.chain([map(escape_formula, answer.columns)], rows)
            )
        else:
            keys = _distinct(answer.columns)
            print("[", end="")
            for index, row in enumerate(rows):
                record = json.dumps(dict(zip(keys, map(_for_json, row), strict=True)), default=str)
                print(f"{',' if index else ''}\n{record}", end="")
            print("\n]")


def _distinct(columns: list[str]) -> list[str]:
    """Two columns of one name would overwrite each other in an object."""
    return [f"{name}_{index + 1}" if name in columns[:index] else name for index, name in enumerate(columns)]
