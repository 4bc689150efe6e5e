"""Tables on one configuration's seeds, and on one run."""

import pandas as pd

from swarmsweep.analysis.results import FOLD, StoredResults, level_text
from swarmsweep.analysis.table import Table
from swarmsweep.core.formatting import format_number, format_time
from swarmsweep.db import reading
from swarmsweep.db.columns import HALVES
from swarmsweep.db.results import load_outcome


def seeds(results: StoredResults) -> Table:
    data = results.runs[["run_id", "seed", *results.measures, "iterations_done", "seconds"]]
    if results.runs[FOLD].any():
        data.insert(2, "fold", results.runs[FOLD])
    return Table.of("seeds", "Runs", "The final measures of each run.", data)


def of_run(results: StoredResults) -> list[Table]:
    (row,) = results.runs.itertuples()
    with results.database.read() as session:
        run = reading.finished_run(session, row.run_id)
        outcome = load_outcome(session, run)

    def listing(title: str, values: dict[str, object]) -> Table:
        return Table.of(title.lower(), title, "", pd.DataFrame(values.items(), columns=["name", "value"]))

    measures = {name: value for name, value in outcome.measures.items() if value is not None and name not in HALVES}
    provenance = {
        **{"host": run.host, "processor": run.cpu, **run.versions, "method version": run.setup.method_version},
        **{"kernel version": run.kernel_version, "route": run.route or "none"},
        **({"resumed from": "; ".join(map(str, run.resumed_from))} if run.resumed_from else {}),
        **{"attempts": run.attempts, "seconds": format_number(row.seconds, 3)},
        **{"finished (UTC)": format_time(run.finished_at), "data set hash": run.setup.dataset_id},
    }
    tables = [
        listing("Measures", {**measures, "overflowed": outcome.overflowed, "evaluations": outcome.evaluations}),
        listing("Parameters", {name: level_text(value) for name, value in sorted(run.setup.settings.items())}),
        listing("Provenance", provenance),
    ]
    if len(outcome.members) > 1:
        members = pd.DataFrame(outcome.members).dropna(axis=1).reset_index(names="member")
        tables.append(Table.of("members", "Members", "", members))
    return tables
