"""The SQL views, generated from the columns that the database knows. `study_run`, from a migration, lies under them."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, cast

from sqlalchemy.exc import InternalError, ProgrammingError

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.db import columns, races
from swarmsweep.db.columns import MEMBER_MEASURES, RESULT_MEASURES, Column
from swarmsweep.db.connection import Session
from swarmsweep.db.sqlite_functions import STEP_DIGITS

Select = dict[str, str]  # expressions, by the name of their column

_NAMES = {name: f"study_run.{name}" for name in ("study", "run_id", "dataset", "config_id", "variant", "seed", "fold")}
_PHASE = {
    "phase": "CASE WHEN race IS NOT NULL THEN 'race' WHEN tuning IS NOT NULL THEN 'confirm' END",
    "tuning": "tuning",
}
_STATE = "CASE WHEN lease_until < {now} THEN 'pending' ELSE state END"  # a lapsed lease is not yet freed
_FINISHED = "study_run JOIN setup ON setup.id = study_run.setup_id JOIN result ON result.run_id = study_run.run_id"
_OUR_VIEW_MARKERS = ("study_run", "study_seed", "replicate.seed", "result.iterations", "runs_spent")  # of any release
_STILL_IN_USE = "2BP01"
_POSTGRES_TYPES = {"int": "bigint", "float": "double precision", "str": "text", "bool": "boolean"}


def measure_values(names: Iterable[str]) -> Select:
    """As expressions on a row of `result`."""
    lookup = "(SELECT value FROM measure WHERE measure.run_id = result.run_id AND measure.name = '{}')"
    return {name: f"result.{name}" if name in RESULT_MEASURES else lookup.format(name) for name in names}


def select_list(select: Select) -> str:
    return ", ".join(f'{value} AS "{name}"' for name, value in select.items())


def column_names(session: Session, view: str) -> list[str]:
    return list(session.run(f"SELECT * FROM {view} WHERE false").keys())


def extend(session: Session, wanted: Iterable[Column]) -> None:
    if columns.add(session, wanted):
        create(session)


def create(session: Session) -> None:
    postgres, declared = session.postgres, columns.measures(session)
    kinds = columns.parameters(session)
    parameters = {name: _parameter(postgres, "setup.params", name, kind) for name, kind in kinds.items()}
    measures = measure_values(declared)
    effort = {"overflowed": "result.overflowed", "seconds": "result.seconds"}
    effort |= {f"{name}_done": f"result.{name}" for name in ("iterations", "evaluations")}
    phase = _PHASE | {"race_round": "CASE WHEN race IS NOT NULL THEN round END"}
    _define(session, "results", _NAMES | parameters | measures | effort | phase, _FINISHED)
    _define(session, "traces", *_traces(postgres, [name for name, measure in declared.items() if measure.traced]))

    cell = {name: _NAMES[name] for name in ("study", "dataset", "config_id", "variant")}
    grouped = f"{_FINISHED} GROUP BY study, dataset, position, config_id, variant, setup.id, race, tuning"
    _define(
        session, "summary", cell | parameters | {"n": "count(*)"} | _statistics(postgres, measures) | _PHASE, grouped
    )
    states = f"""(SELECT study, {_STATE} AS state, count(*) AS runs FROM study_run GROUP BY 1, 2 UNION ALL
        SELECT name, 'pending', runs_to_come FROM race JOIN study ON study.id = study_id WHERE {races.GOING_ON}
        ) AS counts GROUP BY 1, 2"""
    _define(session, "progress", {"study": "study", "state": "state", "runs": "CAST(sum(runs) AS bigint)"}, states)
    chosen = {name: _parameter(postgres, "CAST(winner AS {jsonb})", name, kind) for name, kind in kinds.items()}
    race = {"study": "study.name", **{name: name for name in ("dataset", "config_id", "variant", "runs_spent")}}
    decided = "race JOIN study ON study.id = study_id WHERE winner IS NOT NULL AND fold IS NULL"
    _define(session, "winners", race | chosen, decided)
    own = {name: f"network.{name}" for name in ("member", *MEMBER_MEASURES)}
    _define(session, "members", _NAMES | own, "study_run JOIN network ON network.run_id = study_run.run_id")

    history = {"state": _STATE, "attempts": "attempt"}
    history |= {name: name for name in ("failures", "error", "host", "cpu", "versions", "kernel_version")}
    history["finished_at"] = "to_timestamp(finished_at)" if postgres else "datetime(finished_at, 'unixepoch')"
    computed = """study_run LEFT JOIN result ON result.run_id = study_run.run_id
        LEFT JOIN worker ON worker.id = coalesce(result.worker_id, study_run.worker_id)"""
    _define(session, "runs", _NAMES | history | {"route": "route", "resumed_from": "resumed_from"}, computed)


def _define(session: Session, name: str, select: Select, source: str) -> None:
    """On PostgreSQL in place, with new columns at the end, so that users' grants and their own views on it stay."""
    if session.postgres:
        sql = """SELECT coalesce(pg_get_viewdef(oid), '') FROM pg_class
            WHERE relname = :name AND relnamespace = CAST(quote_ident(current_schema()) AS regnamespace)"""
    else:
        sql = "SELECT sql FROM sqlite_master WHERE lower(name) = :name"
    present = session.run(sql, name=name).scalar()
    if present is not None and not any(marker in present for marker in _OUR_VIEW_MARKERS):
        raise SwarmsweepError(
            f"swarmsweep needs to renew its view {name}, but a table or view of yours now has that name. "
            "Nothing was changed. Rename yours."
        )
    if present and session.postgres:
        in_place = {column: select[column] for column in column_names(session, name) if column in select} | select
        with suppress(ProgrammingError), session.connection.begin_nested():  # unless a column has changed its type
            session.run(f"CREATE OR REPLACE VIEW {name} AS SELECT {select_list(in_place)} FROM {source}")
            return
    try:
        session.run(f"DROP VIEW IF EXISTS {name}")
    except InternalError as error:
        if (cause := cast(Any, error.orig)).pgcode != _STILL_IN_USE:
            raise
        users = "; ".join(cause.diag.message_detail.splitlines())
        raise SwarmsweepError(
            f"The view {name} needs other columns, but {users}. Drop that, and make it again afterwards."
        ) from None
    session.run(f"CREATE VIEW {name} AS SELECT {select_list(select)} FROM {source}")


def _parameter(postgres: bool, source: str, name: str, kind: str) -> str:
    if postgres:
        return f"CAST({source} ->> '{name}' AS {_POSTGRES_TYPES[kind]})"
    return f"json_extract({source}, '$.{name}')"


def _traces(postgres: bool, names: Sequence[str]) -> tuple[Select, str]:
    """A join must be able to rule runs out before they are unpacked.

    So the arrays are subqueries: PostgreSQL reorders at most eight tables, and `results` has six. It expects 1,000
    rows of a series but only ten of unnest. And SQLite would never reorder a CROSS JOIN.
    """
    arrays = [f"(SELECT points FROM trace WHERE run_id = result.run_id AND name = '{name}')" for name in names]
    if postgres:
        aliases = [f"trace{index}" for index in range(len(names))]
        sources = ", ".join(["generate_series(1, result.iterations)", *(f"unnest({array})" for array in arrays)])
        steps = f"CROSS JOIN ROWS FROM ({sources}) AS step(iteration, {', '.join(aliases)})"
        iteration, values = "step.iteration", [f"CAST(step.{alias} AS double precision)" for alias in aliases]
    else:
        steps = f"JOIN json_each(steps(result.iterations, {', '.join(arrays)})) AS step"
        iteration = "(step.key + 1)"
        values = [
            f"CASE WHEN length(step.value) > {STEP_DIGITS * index} THEN step_value(step.value, {index}) END"
            for index in range(len(names))
        ]
    keys = {"run_id": "result.run_id", "iteration": iteration}
    keys["evaluations"] = f"{iteration} * result.evaluations / result.iterations"
    return keys | dict(zip(names, values, strict=True)), f"result {steps}"


def _statistics(postgres: bool, measures: Mapping[str, str]) -> Select:
    forms = {"mean": "avg({0})", "median": "median({0})", "sd": "stddev({0})"}
    if postgres:  # In floats, avg and stddev overflow on a diverged swarm, and percentile_cont makes NaN of infinity.
        exact, middle = "CAST({0} AS numeric)", "percentile_disc(0.5) WITHIN GROUP (ORDER BY {0}"
        forms = {
            "mean": f"CAST(avg({exact}) AS double precision)",
            "median": f"{middle}) / 2 + {middle} DESC) / 2",
            "sd": f"CAST(CASE stddev({exact}) WHEN 'NaN' THEN 'Infinity' ELSE stddev({exact}) END AS float8)",
        }
    return {f"{name}_{word}": form.format(value) for name, value in measures.items() for word, form in forms.items()}
