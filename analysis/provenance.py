"""Who computed a study's runs."""

import json

import pandas as pd

from swarmsweep.analysis.results import StoredResults
from swarmsweep.analysis.table import Table
from swarmsweep.core.formatting import format_duration, format_time, pluralise
from swarmsweep.db import reading


def table(results: StoredResults) -> Table:
    with results.database.read() as session:
        found = reading.provenance(session, results.study.id)
        rows = [
            {
                "host": row.host,
                "processor": row.cpu,
                "versions": ", ".join(f"{name} {version}" for name, version in json.loads(row.versions).items()),
                "method": row.method_version,
                "kernel": row.kernel_version,
                "route": row.route or "",
                "runs": row.runs,
                "core time": format_duration(row.seconds),
                "finished (UTC)": f"{format_time(row.first)} to {format_time(row.last)}",
            }
            for row in found
        ]
    caption = "The machines and versions that computed the runs."
    if mixed := sum(row.mixed for row in found):
        caption += f" {pluralise(mixed, 'run')} began on another processor, route or version: see resumed_from in SQL."
    return Table.of("provenance", "Provenance", caption, pd.DataFrame(rows))
