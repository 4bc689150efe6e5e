"""Tests, tables, figures and reports, from Python. The examples go on from that of `run`."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from swarmsweep.api.location import Location, opened

if TYPE_CHECKING:
    from swarmsweep.analysis.answer import AnsweredComparison
    from swarmsweep.analysis.figures.chart import Figure
    from swarmsweep.analysis.requests import Outside
    from swarmsweep.analysis.results import Results
    from swarmsweep.analysis.table import Table

__all__ = ["compare", "importance", "plot", "report", "table"]

log = logging.getLogger(__name__)


@contextmanager
def _loaded(study: str | pd.DataFrame, by: str | None, metric: str | None, db: Location) -> Iterator["Results"]:
    from swarmsweep.analysis.frames import results_from_dataframe
    from swarmsweep.analysis.results import load

    if isinstance(study, pd.DataFrame):
        yield results_from_dataframe(study, by, metric)
    else:
        with opened(db) as database:
            yield load(database, study)


def compare(
    study: str | pd.DataFrame,
    by: str | None = None,
    metric: str | None = None,
    db: Location = None,
    others: "Outside" = None,
    **options: Any,
) -> "AnsweredComparison":
    """Test whether a factor's levels differ, within each data set and across them.

    Args:
        study: A stored study's name, or rows of `results`.
        by: A factor, or "config_id". Default: the study's only factor.
        metric: The measure to compare. Default: e_g on data sets, and e_t on functions.
        db: As in `run`.
        others: Results from elsewhere, as a DataFrame or a file: a row per run, with `dataset`, `by` and `metric`.
        options: Those of the command, with underscores: `test`, `correction`, `control`, `alternative`, `centre`,
            `scale`, `alpha`, `at_evaluations`, `equal_budgets`, `zero_below`, `datasets` and `where` (a dict of
            levels or lists).

    The result prints as sentences. It has `answer`, `notes`, and the DataFrames `per_dataset`, `across`, `omnibus`
    and `ranks`.

    >>> compare("clamps", by="v_max", metric="e_t").per_dataset[["a", "b", "verdict"]].to_numpy().tolist()
    [['0.001', '1.0', 'lower']]
    """
    from swarmsweep.analysis.compare import compare as compare_levels
    from swarmsweep.analysis.requests import requested

    with _loaded(study, by, metric, db) as found:
        return compare_levels(*requested(found, {"by": by, "metric": metric, **options}, others))


def table(
    study: str | pd.DataFrame,
    by: str | None = None,
    metric: str | None = None,
    db: Location = None,
    others: "Outside" = None,
    order: Sequence[Any] | None = None,
    labels: Mapping[Any, str] | None = None,
    target: float | None = None,
    **options: Any,
) -> "Table":
    """A paper's main table: mean (sd) for each data set and level, with tests against a control.

    Args:
        study, by, metric, db, others, options: As in `compare`. Those left out follow the study's declared comparison.
        order: The levels that come first. Without a `control`, the first level is it.
        labels: Names to show, by level or data set.
        target: In place of that table, give the success rate and expected running time for this value of `metric`.

    The result has `latex()`, `markdown()`, `csv()` and `caption`. To restyle it, take the DataFrames `frame`, of the
    cells as text, or `data`, of the unrounded numbers.

    >>> table("clamps", metric="e_t", labels={0.001: "tight", 1: "loose"}).frame.loc["win/tie/loss"].to_dict()
    {'tight': 'control', 'loose': '1/0/0'}
    """
    from swarmsweep.analysis.exhibits import table_of

    with _loaded(study, by, metric, db) as found:
        made, _ = table_of(found, {"by": by, "metric": metric, **options}, order, labels, others, target)
    for note in found.missing_notes:
        log.warning("%s", note)
    return made


def importance(
    name: str,
    metric: str | None = None,
    scale: str | None = None,
    db: Location = None,
    datasets: Sequence[str] | str = (),
    where: Mapping[str, Any] | None = None,
) -> "Table":
    """Each parameter's and each pair's share of a measure's variance, as a table like that of `table`.

    Args:
        name, db: As in `results`. The study is a tuned one, a Sobol study or a large grid.
        metric: As in `compare`. In a tuned study it is that of the races.
        scale: "log" or "raw". Default: log where the worst value is 20 times the median.
        datasets, where: A selection, as in `compare`.

    >>> import swarmsweep
    >>> points = {"points": 16, "c1": [1.4, 1.5], "v_max": {"log": [0.001, 1]}}
    >>> _ = swarmsweep.run(swarmsweep.make_study("ranges", ["iris"], seeds=2, params={"iterations": 30}, sobol=points))
    >>> importance("ranges").data["effect"][0]
    'v_max'
    """
    from swarmsweep.analysis import importance as analysis
    from swarmsweep.analysis.results import load

    with opened(db) as database:
        found = load(database, name).select([datasets] if isinstance(datasets, str) else datasets, where)
    for note in found.missing_notes:
        log.warning("%s", note)
    return analysis.table(analysis.importances(found, metric, scale))


def plot(
    name: str,
    kind: str = "parallel",
    db: Location = None,
    datasets: Sequence[str] | str = (),
    where: Mapping[str, Any] | None = None,
    **options: Any,
) -> "Figure":
    """A figure of a stored study, as a matplotlib Figure to restyle and save. It also has a `caption`.

    Args:
        name, db: As in `results`.
        kind: convergence, box, ecdf, ranks, parallel, errors, diversity, trace, response, stability, race,
            importance or dependence.
        datasets, where: A selection, as in `compare`.
        options: `metric`, `by`, `order`, `labels`, `others` and `target`, as in `table`; `share` and `best` for
            parallel.

    >>> [line.get_label() for line in plot("clamps", "convergence", order=[1]).axes[0].lines]
    ['1.0', '0.001']
    """
    from swarmsweep.analysis.figures.kinds import chart_of
    from swarmsweep.analysis.results import load

    with opened(db) as database:
        found = load(database, name).select([datasets] if isinstance(datasets, str) else datasets, where)
        for note in found.missing_notes:
            log.warning("%s", note)
        return chart_of(found, kind, **options).figure()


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

    with opened(db) as database:
        return write_report(database, name, Path(out), force)
