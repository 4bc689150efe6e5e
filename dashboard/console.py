"""SQL: a read-only console with limits on time and rows."""

import itertools
import time

import pandas as pd
from flask import Blueprint, request
from flask.typing import ResponseReturnValue

from swarmsweep.analysis.table import Table
from swarmsweep.dashboard.context import source
from swarmsweep.dashboard.exhibits import page
from swarmsweep.db import views
from swarmsweep.db.query import query
from swarmsweep.study.errors import SwarmsweepError, UnavailableError

pages = Blueprint("console", __name__)

MOST_SECONDS = 10
MOST_SHOWN = 500
MOST_DOWNLOADED = 100_000

EXAMPLES = {
    "Progress": "SELECT * FROM progress ORDER BY study, state",
    "Mean errors": "SELECT study, dataset, config_id, n, e_t_mean, e_g_mean, e_g_sd\n"
    "FROM summary ORDER BY study, dataset, e_g_mean",
    "Worst overfitting": "SELECT study, dataset, config_id, seed, e_t, e_g, rho_f\n"
    "FROM results WHERE rho_f IS NOT NULL ORDER BY rho_f DESC LIMIT 20",
    "One run's traces": "SELECT iteration, e_t, e_g, diversity FROM traces\n"
    "WHERE run_id = (SELECT min(run_id) FROM results) ORDER BY iteration",
    "Failures": "SELECT study, run_id, failures, error FROM runs WHERE state = 'failed'",
}


def _answer(sql: str) -> Table:
    limit, began = MOST_DOWNLOADED if "download" in request.args else MOST_SHOWN, time.monotonic()
    with query(source().database, sql, MOST_SECONDS, guest=True) as answer:
        rows = list(itertools.islice(answer.rows, limit + 1))
    if len(rows) > MOST_DOWNLOADED:
        raise SwarmsweepError(
            f"A download holds at most {MOST_DOWNLOADED:,} rows. `swarmsweep sql --format csv` has no limit."
        )
    count = (
        f"The first {limit:,} rows; a download holds up to {MOST_DOWNLOADED:,}"
        if len(rows) > limit
        else f"Rows: {len(rows):,}"
    )
    frame = pd.DataFrame(rows[:limit], columns=answer.columns, dtype=object)
    return Table.of("query", "Result", f"{count}. It took {time.monotonic() - began:.2f} s.", frame)


@pages.get("/sql")
def console() -> ResponseReturnValue:
    with source().database.read() as session:
        columns = {name: list(session.run(f"SELECT * FROM {name} WHERE false").keys()) for name in views.VIEWS}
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
    return page("sql.html", items, sql=sql, notes=notes, columns=columns, examples=EXAMPLES, seconds=MOST_SECONDS)
