import json
from pathlib import Path

import numpy as np
import pytest
from alembic import command
from alembic.config import Config
from harness import study, unpack

from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.datasets.built_in import built_in
from swarmsweep.db import bulk, schema, workers
from swarmsweep.db.arrays import store_dataset
from swarmsweep.db.connection import Database
from swarmsweep.worker.machine import this_worker


def test_many_processes_can_start_on_an_empty_database(user, real_processes):
    processes = [user.start("submit", user.write(study(), "one.toml")) for _ in range(6)]
    assert [process.wait() for process in processes] == [0] * 6, [p.log.read_text() for p in processes]
    assert user.sql("SELECT * FROM progress") == [("s", "pending", 2)]
    assert user.one("SELECT count(*) FROM platform") == 1


def test_an_older_installation_refuses_a_newer_database(user):
    with user.database.write() as session:
        session.run(f"UPDATE {schema.VERSION_TABLE} SET version_num = 'r9999'")
    assert "Upgrade this installation" in user.refused("status")


def test_a_schema_is_not_upgraded_under_live_workers(user, monkeypatch):
    worker = this_worker(1)
    with user.database.write() as session:
        workers.record_heartbeat(session, worker)
    monkeypatch.setattr(schema, "newest_revision", lambda: "r9999")
    with pytest.raises(SwarmsweepError, match=f"running on {worker.host}. Stop them first"):
        schema.open_database(user.db)


def test_a_file_that_is_no_database_is_left_alone(laptop):
    laptop.write("my notes " * 100, "notes.txt")
    assert "not a database" in laptop.refused("status", "--db", "notes.txt")
    assert (laptop.folder / "notes.txt").read_text() == "my notes " * 100


def test_results_stored_under_the_first_schema_keep_their_identities_and_values(user):
    """The rows are those that the first schema's trainer wrote for one run of `study()`."""
    stored = json.loads(Path(__file__).with_name("first_schema_rows.json").read_text())
    if not (database := Database(user.db)).postgres:
        database.sqlite.create()
    with database.write() as session:
        config = Config(attributes={"connection": session.connection, "version_table": schema.VERSION_TABLE})
        config.set_main_option("script_location", str(schema.MIGRATIONS))
        command.upgrade(config, "r0001")
        store_dataset(session, stored["setup"][0]["dataset_id"], built_in("iris"))
        for table, rows in stored.items():
            for row in rows:
                row |= {"points": np.array(row["points"], "f")} if "points" in row else {}
                row |= {"weights": bytes.fromhex(row["weights"])} if "weights" in row else {}
                if table == "trace":
                    bulk.insert(session, table, list(row), [list(row.values())])
                else:
                    session.run(f"INSERT INTO {table} ({', '.join(row)}) VALUES (:{', :'.join(row)})", **row)

    result = stored["result"][0]
    assert user.sql("SELECT run_id, e_g, ensemble_size, output_activation FROM results") == [
        (result["run_id"], result["e_g"], 1, "sigmoid")
    ]
    assert user.sql("SELECT e_g FROM members") == [(result["e_g"],)]
    assert user.one("SELECT count(e_g) FROM traces") == 3
    assert "2 runs, 1 new, 1 reused (1 done)" in user.ok("run", user.write(study(iterations=3)))
    assert (
        user.ok("predict", result["run_id"], user.write("5,3,1,0.2\n", "rows.csv")).split()[1]
        in built_in("iris").classes
    )


def test_an_upgrade_renews_the_views_and_keeps_users_own_views_on_them(user):
    unpack(user)
    with Database(user.db).write() as session:
        session.run("CREATE VIEW mine AS SELECT t.e_g FROM results JOIN traces t USING (run_id)")
        session.run("CREATE VIEW my_hosts AS SELECT host FROM runs")
    assert "Upgrading" in user.call("status").stderr
    assert user.one("SELECT count(route) FROM runs") == 6
    assert (user.one("SELECT count(*) FROM mine"), user.one("SELECT count(*) FROM my_hosts")) == (40, 9)


def test_a_checkpoint_of_the_second_schema_is_carried_through_every_upgrade(user):
    unpack(user)
    with Database(user.db).write() as session:  # the third schema has the second's tables
        session.run("UPDATE checkpoint SET kernel_version = 2, seconds = 1000")
        session.run(f"UPDATE {schema.VERSION_TABLE} SET version_num = 'r0002'")
    user.ok("run", "cut.toml")
    assert user.one("SELECT seconds FROM results WHERE study = 'cut'") > 1000
