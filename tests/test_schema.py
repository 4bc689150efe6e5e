import pytest
from harness import study

from swarmsweep.db import schema, workers
from swarmsweep.study.errors import SwarmsweepError
from swarmsweep.worker.machine import this_worker


def test_many_processes_can_start_on_an_empty_database(user):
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
        workers.beat(session, worker)
    monkeypatch.setattr(schema, "newest_revision", lambda: "r9999")
    with pytest.raises(SwarmsweepError, match=f"running on {worker.host}. Stop them first"):
        schema.open_database(user.db)


def test_a_file_that_is_no_database_is_left_alone(laptop):
    laptop.write("my notes " * 100, "notes.txt")
    assert "not a database" in laptop.refused("status", "--db", "notes.txt")
    assert (laptop.folder / "notes.txt").read_text() == "my notes " * 100
