"""The commands as Python functions. `db` and `broker` default to the settings in the environment."""

import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from swarmsweep.cli.options import DEFAULT_DB, MOST_SLOTS
from swarmsweep.db import studies
from swarmsweep.db.connection import Database, Session
from swarmsweep.db.schema import open_database
from swarmsweep.scheduler.platform import Platform
from swarmsweep.scheduler.submit import setup_ids
from swarmsweep.study.errors import SwarmsweepError
from swarmsweep.study.file import from_mapping, load_all
from swarmsweep.study.study import Study
from swarmsweep.study.values import checked
from swarmsweep.trainer.parameters import Parameter

if TYPE_CHECKING:
    from swarmsweep.analysis.compare import Comparison

__all__ = ["compare", "connect", "make_study", "predict", "report", "results", "run", "sql", "submit", "traces"]

Location = str | Path | None

log = logging.getLogger(__name__)


def _location(db: Location) -> str:
    return str(db or os.environ.get("SWARMSWEEP_DB") or DEFAULT_DB)


@contextmanager
def _opened(db: Location) -> Iterator[Database]:
    with closing(open_database(_location(db))) as database:
        yield database


def _as_toml(value: Any, frames: bool) -> Any:
    """Python's values as a study file would hold them. A DataFrame is kept, or else described."""
    if isinstance(value, pd.DataFrame):
        return value if frames else f"a DataFrame of {len(value)} rows and {value.shape[1]} columns"
    if isinstance(value, Mapping):
        return {str(key): _as_toml(each, frames) for key, each in value.items()}
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple | range):
        return [_as_toml(each, frames) for each in value]
    return value if isinstance(value, int | float) else "none" if value is None else str(value)


def make_study(name: str, datasets: Any, **sections: Any) -> Study:
    """A study from the keys of a study file. A data set entry may give `data`, a DataFrame, in place of `path`."""
    import tomli_w

    document = {"name": name, "datasets": datasets, **sections}
    return from_mapping(_as_toml(document, True), tomli_w.dumps(_as_toml(document, False)), name)


def _studies(study: Study | str | Path) -> list[Study]:
    return [study] if isinstance(study, Study) else load_all(study)


def _platform(db: Location, broker: str | None) -> Platform:
    return Platform.connect(_location(db), broker or os.environ.get("SWARMSWEEP_BROKER"))


def _submit(platform: Platform, study: Study) -> int:
    submitted = platform.submit(study)
    if submitted.notice:
        log.warning("%s", submitted.notice)
    return submitted.study_id


def submit(study: Study | str | Path, db: Location = None, broker: str | None = None) -> None:
    """Enqueue a study, and return."""
    loaded, platform = _studies(study), _platform(db, broker)
    with closing(platform.database):
        for each in loaded:
            _submit(platform, each)


def run(
    study: Study | str | Path, db: Location = None, broker: str | None = None, workers: int | None = None
) -> pd.DataFrame:
    """See a study through, and return its results. Raises if any run failed."""
    from swarmsweep.cli.progress_bar import progress_bar
    from swarmsweep.db.progress import failures
    from swarmsweep.worker.follow import follow
    from swarmsweep.worker.patience import once_reachable

    if workers is not None:
        workers = checked(Parameter("workers", int, None, least=1, most=MOST_SLOTS), workers, "workers")
    loaded, platform = _studies(study), once_reachable(partial(_platform, db, broker))
    with closing(platform.database) as database:
        ids = [once_reachable(partial(_submit, platform, each)) for each in loaded]
        stored = list(zip(loaded, ids, strict=True))
        for place, (each, study_id) in enumerate(stored):
            with progress_bar(each.name) as show:
                failed = follow(database, study_id, workers, platform.queue, show, ids[place + 1 :]).failed
            if failed:
                with database.read() as session:
                    cause = failures(session, study_id)[0].cause
                raise SwarmsweepError(f"{failed} runs of {each.name} failed: {cause}")
        return pd.concat([once_reachable(partial(_own_results, database, *each)) for each in stored], ignore_index=True)


def _own_results(database: Database, study: Study, study_id: int) -> pd.DataFrame:
    """Meanwhile another process may have extended the stored study, or taken its name."""
    with database.snapshot() as session:
        name = studies.name_of(session, study_id)
        rows, extended = _results(session, name), studies.find(session, name).source != study.source
    if extended:
        rows = rows[rows["run_id"].str.partition("-")[0].isin(setup_ids(study)) & rows["seed"].isin(study.seeds)]
    return rows


def _results(session: Session, name: str) -> pd.DataFrame:
    import pyarrow as pa

    from swarmsweep.analysis.export import result_tables

    return pa.concat_tables(result_tables(session, name)).to_pandas()


def results(name: str, db: Location = None) -> pd.DataFrame:
    """A study's rows of the `results` view."""
    with _opened(db) as database, database.snapshot() as session:
        return _results(session, name)


def traces(runs: pd.DataFrame | str | list[str], db: Location = None) -> pd.DataFrame:
    """A row per run and iteration, for a run's id, a list of them, or rows of `results`."""
    import pyarrow as pa

    from swarmsweep.analysis.export import run_traces

    ids = runs["run_id"] if isinstance(runs, pd.DataFrame) else [runs] if isinstance(runs, str) else runs
    with _opened(db) as database:
        return pa.concat_tables(run_traces(database, list(dict.fromkeys(ids)))).to_pandas()


def sql(query: str, db: Location = None) -> pd.DataFrame:
    """One read-only query."""
    from swarmsweep.db import query as queries

    with _opened(db) as database, queries.query(database, query) as answer:
        return pd.DataFrame.from_records(list(answer.rows), columns=answer.columns, coerce_float=True)


def connect(db: Location = None) -> Any:
    """A read-only DB-API connection on which every view works."""
    with _opened(db) as database:
        return database.reader()


def compare(
    study: str | pd.DataFrame, by: str | None = None, metric: str = "e_g", db: Location = None, **options: Any
) -> "Comparison":
    """Compare a factor's levels in a stored study, or in rows of `results`. The options are the command's."""
    from swarmsweep.analysis.compare import compare as compare_levels
    from swarmsweep.analysis.results import Results, from_frame, load
    from swarmsweep.study.questions import read_question

    def answer(found: Results) -> "Comparison":
        given = {"by": by, "metric": metric, **options}
        return compare_levels(found, read_question(given, found.factors, found.datasets, found.measures, "compare"))

    if isinstance(study, pd.DataFrame):
        return answer(from_frame(study, by))
    with _opened(db) as database:
        return answer(load(database, study))


def report(name: str, out: str | Path = "report", db: Location = None, force: bool = False) -> Path:
    """Write a study's report, and return the path of its page."""
    from swarmsweep.analysis.report import write_report

    with _opened(db) as database:
        return write_report(database, name, Path(out), force)


def predict(run_id: str, rows: pd.DataFrame | str | Path, db: Location = None) -> pd.DataFrame:
    """A run's answers for raw rows, in the original labels and units: a column per target."""
    from swarmsweep.analysis.prediction import Predictor
    from swarmsweep.study.tables.formats import from_frame

    with _opened(db) as database:
        predictor = Predictor(database, run_id)
    if isinstance(rows, pd.DataFrame):
        answers = pd.DataFrame(predictor.on_sheet(from_frame(rows)))
        answers = answers.set_axis(rows.index) if len(answers) == len(rows) else answers
    else:
        answers = pd.DataFrame(predictor.on_file(Path(rows), None, None, None))
    return answers.map(typed.get) if (typed := predictor.typed_classes()) else answers
