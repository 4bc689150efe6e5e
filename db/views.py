"""The SQL views, generated from the parameters that the database knows."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, cast

from sqlalchemy.exc import InternalError, ProgrammingError

from swarmsweep.db.connection import Session
from swarmsweep.db.sqlite_functions import STEP_DIGITS
from swarmsweep.study.errors import SwarmsweepError
from swarmsweep.trainer.measures import MEASURES, MEMBER_MEASURES, TRACES

VIEWS = ("results", "traces", "summary", "progress", "members", "runs")
TRACED, FINAL = "traced measure", "final measure"

STUDY_RUNS = """study JOIN cell ON cell.study_id = study.id
    JOIN run ON run.setup_id = cell.setup_id
        AND EXISTS (SELECT 1 FROM study_seed WHERE study_seed.study_id = study.id AND study_seed.seed = run.seed)"""
"""A FROM clause with a row for each run of each study."""

_NAMES = "study.name AS study, run.id AS run_id, cell.dataset, cell.config_id, cell.variant, run.seed"
_STATE = "CASE WHEN run.lease_until < {now} THEN 'pending' ELSE run.state END"  # a lapsed lease is not yet freed
_OUR_MARKS = ("study_seed", "result.iterations")  # each of our views, of any release, names one of these
_STILL_IN_USE = "2BP01"
_POSTGRES_TYPES = {"int": "bigint", "float": "double precision", "str": "text", "bool": "boolean"}


def known_columns(session: Session) -> dict[str, str]:
    """The parameters and optional measures that the views show, with each one's type or kind of measure."""
    return {row.name: row.kind for row in session.run("SELECT name, kind FROM parameter ORDER BY position")}


def known_parameters(session: Session) -> dict[str, str]:
    return {name: kind for name, kind in known_columns(session).items() if kind in _POSTGRES_TYPES}


def measure_values(session: Session) -> dict[str, str]:
    """Each measure, as an expression on a row of `result`."""
    optional = [name for name, kind in known_columns(session).items() if kind in (TRACED, FINAL)]
    lookup = "(SELECT value FROM measure WHERE measure.run_id = result.run_id AND measure.name = '{}')"
    return {name: f"result.{name}" for name in MEASURES} | {name: lookup.format(name) for name in optional}


def extend(session: Session, columns: Mapping[str, str]) -> None:
    """Columns are only ever added, so that clients which know different plug-ins can share a database."""
    known = known_columns(session)
    for name, kind in columns.items():
        if known.get(name, kind) != kind:
            raise SwarmsweepError(f"This database knows {name} as {known[name]}, not as {kind}. Rename it.")
    if not columns.keys() <= known.keys():
        create(session, columns)


def create(session: Session, columns: Mapping[str, str]) -> None:
    for name, kind in columns.items():
        if not (name.isidentifier() and name.isascii()):
            raise SwarmsweepError(f"{name!r} cannot be the name of a column.")
        session.run(
            """INSERT INTO parameter SELECT :name, :kind, count(*) FROM parameter WHERE true
            ON CONFLICT DO NOTHING""",
            name=name,
            kind=kind,
        )
    postgres, measures = session.postgres, measure_values(session)
    parameters = ", ".join(
        f'{_parameter(postgres, name, kind)} AS "{name}"' for name, kind in known_parameters(session).items()
    )
    traced = [*TRACES, "e_v", *(name for name, kind in known_columns(session).items() if kind == TRACED)]
    finished_at = "to_timestamp(finished_at)" if postgres else "datetime(finished_at, 'unixepoch')"
    definitions = {
        "results": f"""
            SELECT {_NAMES}, {parameters}, {", ".join(f'{value} AS "{name}"' for name, value in measures.items())},
                result.overflowed, result.seconds, result.iterations AS iterations_done,
                result.evaluations AS evaluations_done
            FROM {STUDY_RUNS} JOIN setup ON setup.id = cell.setup_id JOIN result ON result.run_id = run.id""",
        "traces": _traces(postgres, traced),
        "summary": _summary(postgres, parameters, measures),
        "progress": f"""
            SELECT study.name AS study, {_STATE} AS state, count(*) AS runs FROM {STUDY_RUNS}
            GROUP BY 1, 2""",
        "members": f"""
            SELECT {_NAMES}, network.member, {", ".join(f"network.{name}" for name in MEMBER_MEASURES)}
            FROM {STUDY_RUNS} JOIN network ON network.run_id = run.id""",
        "runs": f"""
            SELECT {_NAMES}, {_STATE} AS state, run.attempt AS attempts, run.failures, run.error,
                worker.host, worker.cpu, worker.versions, result.kernel_version, {finished_at} AS finished_at,
                result.route, result.resumed_from
            FROM {STUDY_RUNS} LEFT JOIN result ON result.run_id = run.id
            LEFT JOIN worker ON worker.id = coalesce(result.worker_id, run.worker_id)""",
    }
    for name in VIEWS:
        _define(session, name, definitions[name])


def _is_the_users(session: Session, name: str) -> bool:
    """Whether the user has put a table or view of their own in the place of ours."""
    if session.postgres:
        sql = """SELECT coalesce(pg_get_viewdef(oid), '') FROM pg_class
            WHERE relname = :name AND relnamespace = CAST(quote_ident(current_schema()) AS regnamespace)"""
    else:
        sql = "SELECT sql FROM sqlite_master WHERE lower(name) = :name"
    definition = session.run(sql, name=name).scalar()
    return definition is not None and not any(mark in definition for mark in _OUR_MARKS)


def _define(session: Session, name: str, definition: str) -> None:
    """In place if its columns allow, so that users' grants and their own views on it stay."""
    if _is_the_users(session, name):
        raise SwarmsweepError(
            f"swarmsweep needs to renew its view {name}, but a table or view of yours now has that name. "
            "Nothing was changed. Rename yours."
        )
    if session.postgres:
        with suppress(ProgrammingError), session.connection.begin_nested():
            session.run(f"CREATE OR REPLACE VIEW {name} AS {definition}")
            return
    try:
        session.run(f"DROP VIEW IF EXISTS {name}")
    except InternalError as error:
        if (cause := cast(Any, error.orig)).pgcode != _STILL_IN_USE:
            raise
        users = "; ".join(cause.diag.message_detail.splitlines())
        raise SwarmsweepError(
            f"The view {name} needs new columns, but {users}. Drop that, and make it again afterwards."
        ) from None
    session.run(f"CREATE VIEW {name} AS {definition}")


def _parameter(postgres: bool, name: str, kind: str) -> str:
    if postgres:
        return f"CAST(setup.params ->> '{name}' AS {_POSTGRES_TYPES[kind]})"
    return f"json_extract(setup.params, '$.{name}')"


def _traces(postgres: bool, names: Sequence[str]) -> str:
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
    columns = ", ".join(f'{value} AS "{name}"' for value, name in zip(values, names, strict=True))
    return f"""
        SELECT result.run_id, {iteration} AS iteration,
            {iteration} * result.evaluations / result.iterations AS evaluations, {columns}
        FROM result {steps}"""


def _statistics(postgres: bool, measure: str) -> dict[str, str]:
    if not postgres:
        return {"mean": f"avg({measure})", "median": f"median({measure})", "sd": f"stddev({measure})"}
    # In floats, avg and stddev overflow on a diverged swarm, and percentile_cont makes NaN of infinity.
    exact = f"CAST({measure} AS numeric)"
    middle = f"percentile_disc(0.5) WITHIN GROUP (ORDER BY {measure}"
    return {
        "mean": f"CAST(avg({exact}) AS double precision)",
        "median": f"{middle}) / 2 + {middle} DESC) / 2",
        "sd": f"CAST(CASE stddev({exact}) WHEN 'NaN' THEN 'Infinity' ELSE stddev({exact}) END AS float8)",
    }


def _summary(postgres: bool, parameter_columns: str, measures: Mapping[str, str]) -> str:
    statistics = ", ".join(
        f"{expression} AS {measure}_{name}"
        for measure, value in measures.items()
        for name, expression in _statistics(postgres, value).items()
    )
    return f"""
        SELECT study.name AS study, cell.dataset, cell.config_id, cell.variant, {parameter_columns},
            count(*) AS n, {statistics}
        FROM {STUDY_RUNS} JOIN setup ON setup.id = cell.setup_id JOIN result ON result.run_id = run.id
        GROUP BY study.name, cell.dataset, cell.position, cell.config_id, cell.variant, setup.id"""
