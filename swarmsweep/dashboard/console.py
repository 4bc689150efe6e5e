"""SQL: a read-only console with limits on time and rows."""

import itertools
import time

import pandas as pd
from flask import Blueprint, request
from flask.typing import ResponseReturnValue

from swarmsweep.analysis.table import Table
from swarmsweep.core.errors import SwarmsweepError, UnavailableError
from swarmsweep.core.formatting import format_cell
from swarmsweep.dashboard.context import source
from swarmsweep.dashboard.rendering import page
from swarmsweep.db import views
from swarmsweep.db.query import EXAMPLES, plain, query
from swarmsweep.db.schema import USER_VIEWS

pages = Blueprint("console", __name__)

MAX_SECONDS = 10
MAX_SHOWN = 500
MAX_DOWNLOADED = 100_000


def _answer(sql: str) -> Table:
    limit, began = MAX_DOWNLOADED if "download" in request.args else MAX_SHOWN, time.monotonic()
    with query(source().database, sql, MAX_SECONDS, guest=True) as answer:
        rows = [list(map(plain, row)) for row in itertools.islice(answer.rows, limit + 1)]
    if len(rows) > MAX_DOWNLOADED:
        raise SwarmsweepError(
            f"A download holds at most {MAX_DOWNLOADED:,} rows. `swarmsweep sql --format csv` has no limit."
        )
    count = (
        f"The first {limit:,} rows; a download holds up to {MAX_DOWNLOADED:,}"
        if len(rows) > limit
        else f"Rows: {len(rows):,}"
    )
    frame = pd.DataFrame(rows[:limit], columns=answer.columns, dtype=object)
    return Table.of(
        "query", "Result", f"{count}. It took {time.monotonic() - began:.2f} s.", frame, frame.map(format_cell)
    )


@pages.get("/sql")
def console() -> ResponseReturnValue:
    with source().database.read() as session:
        columns = {name: views.column_names(session, name) for name in USER_VIEWS}
    sql, items, notes = request.args.get("q", ""), [], []
    if sql and request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site"):
        notes = ["This query came from another site, so it has not been run."]
    elif sql:
        try:
            items = [_answer(sql)]
        except UnavailableError:
            raise
        except SwarmsweepError as error:
            notes = [str(error)]
    if notes and "download" in request.args:
        raise SwarmsweepError(notes[0])
    return page("sql.html", items, sql=sql, notes=notes, columns=columns, examples=EXAMPLES, seconds=MAX_SECONDS)
