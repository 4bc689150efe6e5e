"""The SQL views, generated from the parameters that the database knows."""

from collections.abc import Mapping

from swarmsweep.db.connection import Session
from swarmsweep.trainer.measures import MEASURES, TRACES

VIEWS = ("results", "traces", "summary", "progress", "runs")

STUDY_RUNS = """study JOIN cell ON cell.study_id = study.id
    JOIN run ON run.setup_id = cell.setup_id
        AND EXISTS (SELECT 1 FROM study_seed WHERE study_seed.study_id = study.id AND study_seed.seed = run.seed)"""
"""A FROM clause with a row for each run of each study."""

_NAMES = "study.name AS study, run.id AS run_id, cell.dataset, cell.config_id, cell.variant, run.seed"
_POSTGRES_TYPES = {"int": "bigint", "float": "double precision", "str": "text", "bool": "boolean"}


def known_parameters(session: Session) -> dict[str, str]:
    rows = session.run("SELECT name, kind FROM parameter ORDER BY position")
    return {row.name: row.kind for row in rows}


def drop(session: Session) -> None:
    for name in reversed(VIEWS):
        session.run(f"DROP VIEW IF EXISTS {name}")


def create(session: Session, parameters: Mapping[str, str]) -> None:
    """Parameters are only ever added, so that clients which know different ones can share a database."""
    for name, kind in parameters.items():
        session.run(
            "INSERT INTO parameter SELECT :name, :kind, count(*) FROM parameter WHERE true ON CONFLICT DO NOTHING",
            name=name,
            kind=kind,
        )
    columns = ", ".join(
        f'{_parameter(session.postgres, name, kind)} AS "{name}"'
        for name, kind in known_parameters(session).items()
    )
    definitions = {
        "results": f"""
            SELECT {_NAMES}, {columns}, {", ".join(f"result.{name}" for name in MEASURES)},
                result.overflowed, result.seconds
            FROM {STUDY_RUNS} JOIN setup ON setup.id = cell.setup_id JOIN result ON result.run_id = run.id""",
        "traces": _traces(session.postgres),
        "summary": _summary(session.postgres, columns),
        "progress": f"""
            SELECT study.name AS study, run.state, count(*) AS runs FROM {STUDY_RUNS}
            GROUP BY study.name, run.state""",
        "runs": f"""
            SELECT {_NAMES}, run.state, run.attempt AS attempts, run.failures, run.error,
                worker.host, worker.cpu, worker.versions, result.kernel_version,
                {"to_timestamp(finished_at)" if session.postgres else "datetime(finished_at, 'unixepoch')"}
                AS finished_at
            FROM {STUDY_RUNS} LEFT JOIN result ON result.run_id = run.id
            LEFT JOIN worker ON worker.id = coalesce(result.worker_id, run.worker_id)""",
    }
    for name in VIEWS:
        session.run(f"CREATE VIEW {name} AS {definitions[name]}")


def _parameter(postgres: bool, name: str, kind: str) -> str:
    if postgres:
        return f"CAST(setup.params ->> '{name}' AS {_POSTGRES_TYPES[kind]})"
    return f"json_extract(setup.params, '$.{name}')"


def _traces(postgres: bool) -> str:
    joins = " ".join(
        f"LEFT JOIN trace AS {name} ON {name}.run_id = result.run_id AND {name}.name = '{name}'"
        for name in TRACES
    )
    if postgres:
        arrays = ", ".join(f"{name}.points" for name in TRACES)
        steps = f"unnest({arrays}) WITH ORDINALITY AS step({', '.join(TRACES)}, iteration)"
        iteration = "step.iteration"
        values = [f"CAST(step.{name} AS double precision) AS {name}" for name in TRACES]
    else:
        steps = "json_each(steps(result.iterations)) AS step"
        iteration = "(step.key + 1)"
        values = [f"trace_at({name}.points, step.key) AS {name}" for name in TRACES]
    return f"""
        SELECT result.run_id, {iteration} AS iteration,
            {iteration} * result.evaluations / result.iterations AS evaluations, {", ".join(values)}
        FROM result {joins} CROSS JOIN {steps}"""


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


def _summary(postgres: bool, parameter_columns: str) -> str:
    statistics = ", ".join(
        f"{expression} AS {measure}_{name}"
        for measure in MEASURES
        for name, expression in _statistics(postgres, f"result.{measure}").items()
    )
    return f"""
        SELECT study.name AS study, cell.dataset, cell.config_id, cell.variant, {parameter_columns},
            count(*) AS n, {statistics}
        FROM {STUDY_RUNS} JOIN setup ON setup.id = cell.setup_id JOIN result ON result.run_id = run.id
        GROUP BY study.name, cell.dataset, cell.position, cell.config_id, cell.variant, setup.id"""
