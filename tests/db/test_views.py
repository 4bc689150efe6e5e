"""The SQL that users rely on, on both databases."""

import csv
import io
import json
import math
import re
import sqlite3
import statistics

import psycopg2
import pytest
from harness import ROOT, study

from swarmsweep.core.errors import SwarmsweepError


def test_sqlite_with_local_cores_and_the_cluster_store_the_same_bits(swept_sqlite, swept_postgres):
    for text in (
        "SELECT run_id, dataset, config_id, seed, v_max, hidden, e_t, e_g, rho_f, diversity, error_rate FROM results",
        "SELECT * FROM traces",
    ):
        assert sorted(swept_sqlite.sql(text)) == sorted(swept_postgres.sql(text))
    swept_postgres.assert_undisturbed()


def test_results_have_typed_parameters_and_null_where_one_does_not_apply(swept):
    (row,) = swept.sql(
        """SELECT variant, algorithm, swarm_size, inertia, v_max, initial_rho, encoding, error_rate, e_v, evaluations
        FROM results WHERE dataset = 'sunspots' AND config_id = 'algorithm=pso v_max=none' AND seed = 3"""
    )
    assert row == (None, "pso", 25, 0.729844, None, None, None, None, None, 1500)
    assert swept.sql("SELECT * FROM progress") == [("sweep", "done", 144)]
    assert (
        swept.one("SELECT count(*) FROM runs WHERE attempts = 1 AND cpu IS NOT NULL AND finished_at IS NOT NULL") == 144
    )


def test_traces_end_in_the_final_measures(swept):
    rows = swept.sql(
        """SELECT t.evaluations, t.e_t, r.e_t, t.e_g, r.e_g, t.diversity, r.diversity
        FROM results r JOIN traces t USING (run_id) WHERE iteration = 60"""
    )
    assert len(rows) == 144
    for row in rows:
        assert row[0] == 1500
        assert row[1::2] == pytest.approx(row[2::2], rel=1e-3, abs=1e-6)


def test_summary_is_the_statistics_of_results(swept):
    where = "WHERE dataset = 'iris' AND config_id = 'algorithm=gcpso v_max=0.5'"
    values = [row[0] for row in swept.sql(f"SELECT e_g FROM results {where}")]
    (row,) = swept.sql(f"SELECT n, e_g_mean, e_g_median, e_g_sd, v_max FROM summary {where}")
    assert row == pytest.approx((8, statistics.mean(values), statistics.median(values), statistics.stdev(values), 0.5))


def test_an_overflowed_swarm_is_a_result_with_infinity_and_no_nan(user):
    more = '[grid]\ninertia = [5, 1000]\nprecision = ["float32", "float64"]'
    user.ok("run", user.write(study(seeds=4, iterations=450, more=more)))
    rows = user.sql("SELECT diversity_mean, diversity_median, diversity_sd, e_g_mean FROM summary ORDER BY inertia, 1")
    assert all(1e160 < value < math.inf for value in rows[0][:3]), rows  # squares of these overflow
    assert [row[:3] for row in rows[1:]] == [(math.inf,) * 3] * 3
    assert user.one("SELECT count(*) FROM results WHERE overflowed") == 16  # the first four in their float32 trace
    assert not any(math.isnan(value) for row in user.sql("SELECT e_t, e_g, diversity FROM traces") for value in row)
    assert json.loads(user.ok("sql", "SELECT max(diversity) AS d FROM results", "--format", "json")) == [
        {"d": "Infinity"}
    ]


def test_summary_takes_infinity_of_either_sign(user):
    user.ok("run", user.write(study(seeds=3)))
    with user.database.write() as session:
        session.run("UPDATE result SET e_v = 1")
        session.run("UPDATE result SET e_v = :v WHERE run_id IN (SELECT id FROM run WHERE seed = 0)", v=-math.inf)
    assert user.sql("SELECT e_v_mean, e_v_sd FROM summary") == [(-math.inf, math.inf)]


def test_any_sqlite_client_reads_results_and_progress(swept_sqlite):
    connection = sqlite3.connect(swept_sqlite.db)
    assert len(connection.execute("SELECT * FROM results, progress").fetchall()) == 144


def test_a_filter_on_one_run_unpacks_no_other_trace(swept_postgres):
    run_id = swept_postgres.one("SELECT min(run_id) FROM results")
    plan = swept_postgres.sql(f"EXPLAIN ANALYZE SELECT * FROM traces WHERE run_id = '{run_id}'")
    assert "loops=1)" in next(line for (line,) in plan if "Function Scan" in line)


JOINS = [
    "results r JOIN traces t USING (run_id)",
    "traces t JOIN results r USING (run_id)",
    "results r JOIN summary s USING (study, dataset, config_id) JOIN traces t USING (run_id)",
]
FEW_RUNS = (
    "SELECT iteration, avg(t.e_g) FROM {} WHERE r.dataset = 'iris' AND r.seed = 1 AND r.algorithm = 'pso' GROUP BY 1"
)


@pytest.mark.parametrize("join", JOINS)
def test_a_join_unpacks_only_the_runs_that_it_keeps(swept_sqlite, swept_postgres, join):
    kept = swept_sqlite.one("SELECT count(*) FROM results WHERE dataset = 'iris' AND seed = 1 AND algorithm = 'pso'")
    with swept_postgres.database.write() as session:
        session.run("ANALYZE")  # as the server does by itself within a minute
    plan = swept_postgres.sql(f"EXPLAIN ANALYZE {FEW_RUNS.format(join)}")
    assert f"loops={kept})" in next(line for (line,) in plan if "Function Scan" in line)

    connection, unpacked = swept_sqlite.database.reader(), []
    connection.create_function("steps", -1, lambda *run: unpacked.append(run) or "[]")
    connection.execute(FEW_RUNS.format(join)).fetchall()
    assert len(unpacked) == kept


REFUSED, NO_SUCH_SYNTAX = "can only read", "syntax error"


@pytest.mark.parametrize(
    ("text", "on_sqlite", "on_postgres"),
    [
        ("DELETE FROM trace", REFUSED, REFUSED),
        ("DROP VIEW results", REFUSED, REFUSED),
        ("CREATE TABLE mine AS SELECT 1", REFUSED, REFUSED),
        ("SELECT 1; DELETE FROM trace", REFUSED, REFUSED),
        ("COMMIT; DELETE FROM trace; COMMIT", REFUSED, REFUSED),
        ("WITH gone AS (DELETE FROM trace RETURNING 1) SELECT * FROM gone", NO_SUCH_SYNTAX, REFUSED),
        (
            "DELETE FROM trace RETURNING name",
            REFUSED if sqlite3.sqlite_version_info > (3, 35) else NO_SUCH_SYNTAX,
            REFUSED,
        ),
        ("SELECT set_config('transaction_read_only', 'off', true)", "no such function", "must be set before any query"),
        ("PRAGMA user_version = 7", REFUSED, NO_SUCH_SYNTAX),
        ("VACUUM INTO 'copy.db'", "cannot VACUUM", NO_SUCH_SYNTAX),
        ("ATTACH 'other.db' AS other", REFUSED, NO_SUCH_SYNTAX),
    ],
)
def test_sql_cannot_write(swept, text, on_sqlite, on_postgres):
    with pytest.raises(SwarmsweepError, match=on_postgres if swept.database.postgres else on_sqlite):
        swept.sql(text)
    assert swept.one("SELECT count(*) FROM trace") == 3 * 144


def test_sql_prints_each_format(swept):
    text = (
        "SELECT '=1+1' AS a, 0.1 + seed * e_t AS b, NULL AS c, '50% :x {now}' AS a FROM results WHERE seed = 0 LIMIT 1"
    )
    assert list(csv.reader(io.StringIO(swept.ok("sql", text, "--format", "csv"))))[1] == [
        "'=1+1",
        "0.1",
        "",
        "50% :x {now}",
    ]
    assert json.loads(swept.ok("sql", text, "--format", "json")) == [
        {"a": "=1+1", "b": 0.1, "c": None, "a_4": "50% :x {now}"}
    ]
    assert swept.ok("sql", text).split()[:4] == ["a", "b", "c", "a"]
    assert "e_x" in swept.refused("sql", "SELECT e_x FROM results")


def test_the_reader_role_reads_every_view_and_writes_nothing(servers, laptop):
    laptop.ok("run", laptop.write(study("readable")), "--db", servers.db_url)
    assert "readable" in laptop.ok("sql", "SELECT study FROM summary", "--db", servers.reader_url)
    assert "permission denied" in laptop.refused("pause", "readable", "--db", servers.reader_url)
    with psycopg2.connect(servers.reader_url) as connection, connection.cursor() as cursor:
        cursor.execute("SELECT count(*) FROM traces JOIN results USING (run_id) JOIN progress USING (study)")
        assert cursor.fetchone() == (40,)


QUERIES = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/sql.md").read_text(), re.S)


def test_the_documented_queries_give_the_same_rows_on_both_databases(swept_sqlite, swept_postgres):
    assert len(QUERIES) >= 12
    for text in QUERIES:
        lite, postgres = (each.sql(text.replace("quickstart", "sweep")) for each in (swept_sqlite, swept_postgres))
        assert len(lite) == len(postgres) > 0, text
        for one, other in zip(lite, postgres, strict=True) if "seconds" not in text else ():
            assert one == pytest.approx(tuple(v if isinstance(v, str | None) else float(v) for v in other)), text
