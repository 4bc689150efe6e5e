"""The commands as Python functions.

`db` is a SQLite file or a postgresql:// URL, and `broker` a redis:// URL. They default to SWARMSWEEP_DB (or else
./swarmsweep.db) and SWARMSWEEP_BROKER. The examples go on from that of `run`.
"""

import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from swarmsweep.api import DEFAULT_DB, MAX_SLOTS, catalogue
from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.core.parameters import Parameter
from swarmsweep.core.validation import checked
from swarmsweep.db import studies
from swarmsweep.db.connection import Database, Session
from swarmsweep.db.schema import open_database
from swarmsweep.scheduler.platform import Platform
from swarmsweep.scheduler.submit import setup_ids
from swarmsweep.study.file import from_mapping
from swarmsweep.study.study import Study

if TYPE_CHECKING:
    from swarmsweep.analysis.comparison import Comparison
    from swarmsweep.analysis.prediction import Predictor

__all__ = [
    "compare",
    "connect",
    "make_study",
    "predict",
    "predictions",
    "report",
    "results",
    "run",
    "sql",
    "submit",
    "traces",
    "weights",
]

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
    """A checked study, from the keys of a study file.

    Args:
        name: The name to store it under.
        datasets: Built-in names and entries. An entry may give `data`, a DataFrame, in place of `path`.
        sections: `seeds`, `params`, `grid`, `sobol`, `variants`, `per_dataset` or `compare`. None means "none".

    >>> make_study("clamps", ["iris", "wine"], seeds=8, grid={"v_max": [0.1, None]}).size
    32
    """
    import tomli_w

    document = {"name": name, "datasets": datasets, **sections}
    return from_mapping(_as_toml(document, True), tomli_w.dumps(_as_toml(document, False)), name)


def _studies(study: Study | str | Path) -> list[Study]:
    return [study] if isinstance(study, Study) else catalogue.load(study)


def _platform(db: Location, broker: str | None) -> Platform:
    return Platform.connect(_location(db), broker or os.environ.get("SWARMSWEEP_BROKER"))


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
    loaded, platform = _studies(study), _platform(db, broker)
    with closing(platform.database):
        for each in loaded:
            _submit(platform, each)


def run(
    study: Study | str | Path, db: Location = None, broker: str | None = None, workers: int | None = None
) -> pd.DataFrame:
    """Compute a study's missing runs, and return its `results`. Raises if any run failed.

    Args:
        study: From `make_study`, or a study file, or a bundled study's name.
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
    loaded, platform = _studies(study), wait_for_server(partial(_platform, db, broker))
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
    """The rows of the `results` view for the stored study `name`: one for each finished run. `db` is as in `run`.

    >>> results("clamps").groupby("v_max")["e_t"].mean().idxmin().item()
    1.0
    """
    with _opened(db) as database, database.snapshot() as session:
        return _results(session, name)


def traces(runs: pd.DataFrame | str | list[str], db: Location = None) -> pd.DataFrame:
    """A row per run and iteration. `runs` is a run's id, a list of them, or rows of `results`. `db` is as in `run`.

    >>> list(traces(results("clamps")[:2]))
    ['run_id', 'iteration', 'evaluations', 'e_t', 'e_g', 'diversity']
    """
    import pyarrow as pa

    from swarmsweep.analysis.export import run_traces

    ids = runs["run_id"] if isinstance(runs, pd.DataFrame) else [runs] if isinstance(runs, str) else runs
    with _opened(db) as database:
        return pa.concat_tables(run_traces(database, list(dict.fromkeys(ids)))).to_pandas()


def sql(query: str, db: Location = None) -> pd.DataFrame:
    """The rows of one read-only query on the views. `db` is as in `run`.

    >>> sql("SELECT config_id, n FROM summary WHERE study = 'clamps' ORDER BY 1").to_numpy().tolist()
    [['v_max=0.001', 8], ['v_max=1.0', 8]]
    """
    from swarmsweep.db import query as queries

    with _opened(db) as database, queries.query(database, query) as answer:
        return pd.DataFrame.from_records(list(answer.rows), columns=answer.columns, coerce_float=True)


def connect(db: Location = None) -> Any:
    """A read-only DB-API connection on which every view works. The caller closes it. `db` is as in `run`.

    >>> with closing(connect()) as connection:
    ...     connection.execute("SELECT max(iteration) FROM traces").fetchone()
    (50,)
    """
    with _opened(db) as database:
        return database.reader()


def compare(
    study: str | pd.DataFrame, by: str | None = None, metric: str = "e_g", db: Location = None, **options: Any
) -> "Comparison":
    """Test whether a factor's levels differ, within each data set and across them.

    Args:
        study: A stored study's name, or rows of `results`.
        by: A factor, or "config_id". Default: the study's only factor.
        metric: The measure to compare.
        db: As in `run`.
        options: Those of the command, with underscores: `test`, `correction`, `control`, `alternative`, `centre`,
            `scale`, `alpha`, `at_evaluations`, `equal_budgets`, `datasets` and `where` (a dict of levels or lists).

    The result prints as sentences. It has `notes`, and the DataFrames `per_dataset`, `across`, `omnibus` and `ranks`.

    >>> compare("clamps", by="v_max", metric="e_t").per_dataset[["a", "b", "verdict"]].to_numpy().tolist()
    [['0.001', '1.0', 'lower']]
    """
    from swarmsweep.analysis.compare import compare as compare_levels
    from swarmsweep.analysis.results import Results, load, results_from_dataframe
    from swarmsweep.study.comparisons import read_comparison

    def answer(found: Results) -> "Comparison":
        given = {"by": by, "metric": metric, **options}
        return compare_levels(found, read_comparison(given, found.factors, found.datasets, found.measures, "compare"))

    if isinstance(study, pd.DataFrame):
        return answer(results_from_dataframe(study, by, metric))
    with _opened(db) as database:
        return answer(load(database, study))


def report(name: str, out: str | Path = "report", db: Location = None, force: bool = False) -> Path:
    """Write a report, and return the path of its page.

    Args:
        name: A stored study, or a collection such as "thesis".
        out: The folder for the page, and for each table and figure as a file.
        db: As in `run`.
        force: Also replace files that swarmsweep did not write, or that you have changed.

    >>> report("clamps", "paper").as_posix()
    'paper/index.html'
    """
    from swarmsweep.api.reports import write_report

    with _opened(db) as database:
        return write_report(database, name, Path(out), force)


def predict(
    run_id: str, rows: pd.DataFrame | str | Path, db: Location = None, probabilities: bool = False
) -> pd.DataFrame:
    """A run's answers, in the original labels and units: a column per target.

    Args:
        run_id: From `results`.
        rows: Raw rows with the training data's input columns, as a DataFrame or a file.
        db: As in `run`.
        probabilities: Add a column p_CLASS for each class.

    >>> flower = pd.DataFrame({"sepal_length": [5], "sepal_width": [3.5], "petal_length": [1.4], "petal_width": [0.2]})
    >>> predict(results("clamps").nsmallest(1, "e_t")["run_id"].item(), flower).to_numpy().item()
    'setosa'
    """
    predictor = _predictor(run_id, db)
    if not isinstance(rows, pd.DataFrame):
        return _with_typed_classes(predictor, predictor.on_rows(probabilities, path=rows), 1)
    answers = _with_typed_classes(predictor, predictor.on_rows(probabilities, data=rows), 1)
    return answers.set_axis(rows.index) if len(answers) == len(rows) else answers


def _predictor(run_id: str, db: Location) -> "Predictor":
    from swarmsweep.analysis.prediction import Predictor

    with _opened(db) as database:
        return Predictor(database, run_id)


def _with_typed_classes(predictor: "Predictor", answers: dict[str, list[Any]], columns: int) -> pd.DataFrame:
    """The first `columns` hold labels."""
    if typed := predictor.typed_classes():
        answers |= {name: list(map(typed.get, answers[name])) for name in list(answers)[:columns]}
    return pd.DataFrame(answers)


def predictions(run_id: str, db: Location = None) -> pd.DataFrame:
    """A run's answers on its held-out rows: `actual`, `predicted`, and `p_CLASS` for each class.

    The index is a row's position in the data, from 0. Several targets give `actual_NAME` and `predicted_NAME`.

    >>> list(predictions(results("clamps")["run_id"][0]))
    ['actual', 'predicted', 'p_setosa', 'p_versicolor', 'p_virginica']
    """
    answers = (predictor := _predictor(run_id, db)).on_held_out_rows()
    index = pd.Index(answers.pop("row"), name="row")
    return _with_typed_classes(predictor, answers, 2).set_axis(index)


def weights(run_id: str, db: Location = None) -> pd.DataFrame:
    """A row for each weight of a run's networks: `member`, `layer`, `unit`, `input` and `weight`.

    They work on scaled values. `attrs` has `input_scale` and `target_scale`, each as factors and offsets.

    >>> weights(results("clamps")["run_id"][0]).groupby("layer").size().tolist()
    [40, 27]
    """
    frame = pd.DataFrame((predictor := _predictor(run_id, db)).weights())
    frame.attrs = {name: predictor.model.description[name] for name in ("input_scale", "target_scale")}
    return frame
