"""The commands as Python functions.

`db` is a SQLite file or a postgresql:// URL, and `broker` a redis:// URL. They default to SWARMSWEEP_DB (or else
./swarmsweep.db) and SWARMSWEEP_BROKER. The examples go on from that of `run`.
"""

import logging
import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from swarmsweep.api import MAX_SLOTS, catalogue
from swarmsweep.api.location import Location, location, opened
from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.core.parameters import Parameter
from swarmsweep.core.validation import checked
from swarmsweep.db import studies
from swarmsweep.db.connection import Database, Session
from swarmsweep.db.studies import StoredStudy
from swarmsweep.scheduler.platform import Platform
from swarmsweep.scheduler.submit import setup_ids
from swarmsweep.study import own_code
from swarmsweep.study.file import from_mapping
from swarmsweep.study.notebook_code import is_code, reference
from swarmsweep.study.study import Study

__all__ = ["connect", "make_study", "results", "run", "sql", "submit", "traces"]

log = logging.getLogger(__name__)


def _as_toml(value: Any, frames: bool) -> Any:
    """Python's values as a study file would hold them. Without `frames`, DataFrames and code are only named."""
    if isinstance(value, pd.DataFrame):
        return value if frames else f"a DataFrame of {len(value)} rows and {value.shape[1]} columns"
    if is_code(value):
        return reference(value) if frames else Path(reference(value)).name
    if isinstance(value, Mapping):
        return {str(key): _as_toml(each, frames) for key, each in value.items()}
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple | range):
        return [_as_toml(each, frames) for each in value]
    return value if isinstance(value, int | float) else "none" if value is None else str(value)


def make_study(name: str, datasets: Any = (), **sections: Any) -> Study:
    """A checked study, from the keys of a study file.

    Args:
        name: The name to store it under.
        datasets: Built-in names and entries. An entry may give `data`, a DataFrame, in place of `path`.
        sections: `functions`, `seeds`, `params`, `grid`, `sobol`, `tune`, `variants`, `per_dataset` or `compare`.
            None means "none". Where a file has "FILE.py:NAME", the class or function itself may stand.

    >>> make_study("clamps", ["iris", "wine"], seeds=8, grid={"v_max": [0.1, None]}).size
    32
    """
    import tomli_w

    document = {"name": name, "datasets": datasets, **sections}
    return from_mapping(_as_toml(document, True), tomli_w.dumps(_as_toml(document, False)), name)


def _studies(study: Study | str | Path, db: Location) -> Sequence[Study | StoredStudy]:
    own_code.look_in()
    return [study] if isinstance(study, Study) else catalogue.load_or_find(study, location(db))


def _platform(db: Location, broker: str | None) -> Platform:
    return Platform.connect(location(db), broker or os.environ.get("SWARMSWEEP_BROKER"))


def _submit(platform: Platform, study: Study) -> int:
    submitted = platform.submit(study)
    if submitted.notice:
        log.warning("%s", submitted.notice)
    return submitted.study_id


def submit(study: Study | str | Path, db: Location = None, broker: str | None = None) -> None:
    """Store a study, enqueue it if there is a broker, and return at once. The arguments are those of `run`.

    >>> submit(make_study("later", ["wine"], seeds=2))
    >>> sql("SELECT state, runs FROM progress WHERE study = 'later'").to_numpy().tolist()
    [['pending', 2]]
    """
    from swarmsweep.api.running import begin

    loaded, platform = _studies(study, db), _platform(db, broker)
    with closing(platform.database):
        for each in loaded:
            begin(platform, each, _submit)


def run(
    study: Study | str | Path, db: Location = None, broker: str | None = None, workers: int | None = None
) -> pd.DataFrame:
    """Compute a study's missing runs, and return its `results`. Raises if any run failed.

    Args:
        study: From `make_study`, or a study file, or the name of a bundled or stored study.
        db: A SQLite file or a postgresql:// URL. Default: SWARMSWEEP_DB, or else ./swarmsweep.db.
        broker: A redis:// URL. Default: SWARMSWEEP_BROKER, or else none.
        workers: Local processes. Default: every usable core, and none if there is a broker.

    >>> len(run(make_study("clamps", ["iris"], seeds=8, params={"iterations": 50}, grid={"v_max": [0.001, 1]})))
    16
    """
    from swarmsweep.api.running import run_studies
    from swarmsweep.db.progress import failures
    from swarmsweep.worker.retry import wait_for_server

    if workers is not None:
        workers = checked(Parameter("workers", int, None, least=1, most=MAX_SLOTS), workers, "workers")
    loaded, platform = _studies(study, db), wait_for_server(partial(_platform, db, broker))
    with closing(platform.database) as database:
        frames = []
        for each, (study_id, failed) in zip(loaded, run_studies(platform, loaded, workers, _submit), strict=True):
            if failed:
                with database.read() as session:
                    raise SwarmsweepError(
                        f"{failed} runs of {each.name} failed: {failures(session, study_id)[0].cause}"
                    )
            frames.append(wait_for_server(partial(_own_results, database, each, study_id)))
        return pd.concat(frames, ignore_index=True)


def _own_results(database: Database, study: Study | StoredStudy, study_id: int) -> pd.DataFrame:
    """Meanwhile another process may have extended the stored study, or taken its name."""
    with database.snapshot() as session:
        name = studies.name_of(session, study_id)
        rows, extended = _results(session, name), studies.find(session, name).source != study.source
    if extended and isinstance(study, Study) and not study.races:
        rows = rows[rows["run_id"].str.partition("-")[0].isin(setup_ids(study)) & rows["seed"].isin(study.seeds)]
    return rows


def _results(session: Session, name: str) -> pd.DataFrame:
    import pyarrow as pa

    from swarmsweep.analysis.export import result_tables

    return pa.concat_tables(result_tables(session, name)).to_pandas()


def results(name: str, db: Location = None) -> pd.DataFrame:
    """The rows of the `results` view for the stored study `name`: one for each finished run. `db` is as in `run`.

    >>> results("clamps").groupby("v_max")["e_t"].mean().idxmin().item()
    1.0
    """
    with opened(db) as database, database.snapshot() as session:
        return _results(session, name)


def traces(runs: pd.DataFrame | str | list[str], db: Location = None) -> pd.DataFrame:
    """A row per run and iteration. `runs` is a run's id, a list of them, or rows of `results`. `db` is as in `run`.

    >>> list(traces(results("clamps")[:2]))
    ['run_id', 'iteration', 'evaluations', 'e_t', 'e_g', 'diversity']
    """
    import pyarrow as pa

    from swarmsweep.analysis.export import run_traces

    ids = runs["run_id"] if isinstance(runs, pd.DataFrame) else [runs] if isinstance(runs, str) else runs
    with opened(db) as database:
        return pa.concat_tables(run_traces(database, list(dict.fromkeys(ids)))).to_pandas()


def sql(query: str, db: Location = None) -> pd.DataFrame:
    """The rows of one read-only query on the views. `db` is as in `run`.

    >>> sql("SELECT config_id, n FROM summary WHERE study = 'clamps' ORDER BY 1").to_numpy().tolist()
    [['v_max=0.001', 8], ['v_max=1.0', 8]]
    """
    from swarmsweep.db import query as queries

    with opened(db) as database, queries.query(database, query) as answer:
        return pd.DataFrame.from_records(list(answer.rows), columns=answer.columns, coerce_float=True)


def connect(db: Location = None) -> Any:
    """A read-only DB-API connection on which every view works. The caller closes it. `db` is as in `run`.

    >>> with closing(connect()) as connection:
    ...     connection.execute("SELECT max(iteration) FROM traces").fetchone()
    (50,)
    """
    with opened(db) as database:
        return database.reader()
