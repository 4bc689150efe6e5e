"""A SQLite file as users treat it: copied, removed, archived, and kept on a network folder."""

import os
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest
from faults import LONG, slowed
from harness import COMMAND, study, unpack, wait_for

import swarmsweep
from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.dashboard.app import create_app
from swarmsweep.db import network_folder, schema
from swarmsweep.db.connection import Database
from swarmsweep.db.sqlite_file import SqliteFile

pytestmark = pytest.mark.usefixtures("real_processes")


def results_in_a_copy(user):
    with closing(sqlite3.connect(shutil.copy(user.db, user.folder / "copy.db"))) as copy:
        return copy.execute("SELECT count(*) FROM results").fetchone()[0]


def test_the_file_alone_is_whole_after_each_command_whoever_has_it_open(laptop):
    laptop.ok("submit", laptop.write(study()))
    with closing(swarmsweep.connect(laptop.db)) as notebook:
        notebook.execute("SELECT * FROM runs").fetchall()
        laptop.ok("run", "study.toml")
        assert results_in_a_copy(laptop) == 2
        swarmsweep.run(swarmsweep.make_study("t", ["wine"], seeds=1, params={"iterations": 2}), db=laptop.db)
        assert results_in_a_copy(laptop) == 3
        laptop.ok("delete", "s", "--yes")
        assert results_in_a_copy(laptop) == 1


TELL_OF_WAITING = """import pathlib, time, types
from swarmsweep.db import sqlite_file
sleep = lambda seconds: (pathlib.Path("waiting").touch(), time.sleep(seconds))
sqlite_file.time = types.SimpleNamespace(monotonic=time.monotonic, sleep=sleep)"""


def test_run_waits_for_an_older_read_to_end(laptop):
    laptop.ok("submit", laptop.write(study()))
    with closing(swarmsweep.connect(laptop.db)) as notebook:
        half_read = notebook.execute("SELECT * FROM parameter")
        laptop.patch_python(TELL_OF_WAITING)
        run = laptop.start("run", "study.toml")
        wait_for(lambda: laptop.count("done") == 2 and (laptop.folder / "waiting").exists())
        assert run.poll() is None
        half_read.close()
        assert run.wait() == 0
        assert results_in_a_copy(laptop) == 2


def test_a_dashboard_follows_a_database_that_is_removed_and_made_anew(laptop):
    laptop.ok("run", laptop.write(study("old")))
    browser = create_app(laptop.db, "token").test_client()
    assert ">old<" in browser.get("/?token=token", follow_redirects=True).text
    with closing(swarmsweep.connect(laptop.db)) as notebook:  # it keeps the side files there
        notebook.execute("SELECT * FROM runs").fetchall()
        laptop.ok("pause", "old")
        (laptop.folder / "swarmsweep.db").unlink()
        assert "There are no studies" in browser.get("/").text
        laptop.ok("run", laptop.write(study("new")))
    page = browser.get("/").text
    assert (">new<" in page, ">old<" in page) == (True, False)


def test_run_does_not_go_on_into_a_file_that_was_removed(laptop):
    run = slowed(laptop, LONG, pause=0.05).start("run", "study.toml")
    wait_for(lambda: laptop.count("running"))
    (laptop.folder / "swarmsweep.db").unlink()
    assert run.wait() == 1
    assert "removed or replaced" in run.log.read_text()
    assert "Traceback" not in run.log.read_text()


def test_a_dry_run_leaves_an_older_database_as_it_is(user):
    unpack(user)
    assert "8 runs, 0 new, 8 reused" in user.ok("submit", "done.toml", "--dry-run")
    with closing(Database(user.db)) as database:
        assert schema.revision_of(database) == "r0003"


def test_a_dry_run_makes_no_schema(cluster):
    assert "2 new" in cluster.ok("submit", cluster.write(study()), "--dry-run")
    with closing(Database(cluster.db)) as database:
        assert schema.revision_of(database) is None


def test_transfer_leaves_an_older_source_as_it_is(laptop):
    unpack(laptop)
    before = (laptop.folder / "swarmsweep.db").read_bytes()
    assert "8 new results" in laptop.ok("transfer", "done", "--to", "new.db")
    assert (laptop.folder / "swarmsweep.db").read_bytes() == before


@pytest.mark.parametrize("state", ["current", "older", "with its log"])
def test_an_archived_study_is_read_from_a_read_only_folder(laptop, tmp_path_factory, state):
    unpack(laptop)
    if state == "current":
        laptop.ok("status")
    elif state == "with its log":
        cut_short = """import os, sqlite3
(kept := sqlite3.connect('swarmsweep.db')).executescript("UPDATE study SET name = 'late' WHERE name = 'cut'")
os._exit(0)"""
        subprocess.run([sys.executable, "-c", cut_short], cwd=laptop.folder, check=True)
        (laptop.folder / "swarmsweep.db-shm").unlink()
    out, before = tmp_path_factory.mktemp("out"), (laptop.folder / "swarmsweep.db").read_bytes()
    without_roots_powers = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-all"] * (os.geteuid() == 0)

    def call(*arguments):
        command = [*without_roots_powers, COMMAND, *arguments]
        return subprocess.run(command, cwd=laptop.folder, env=laptop.environment, capture_output=True, text=True)

    laptop.folder.chmod(0o555)
    try:
        assert call("sql", "SELECT count(e_g) FROM traces").stdout.split()[-1:] == ["40"]
        assert call("export", "done", "--out", out).returncode == 0
        assert "8 reused" in call("submit", "done.toml", "--dry-run").stdout
        assert ("late" in call("status").stdout) == (state == "with its log")
        assert "read-only" in call("pause", "done").stderr
    finally:
        laptop.folder.chmod(0o755)
    assert (laptop.folder / "swarmsweep.db").read_bytes() == before


def test_a_reader_without_write_access_never_sees_half_of_the_owners_change(laptop, monkeypatch):
    def owner_pauses():
        with monkeypatch.context() as patch, closing(Database(laptop.db)) as own:
            patch.setattr(SqliteFile, "writable", True)
            with own.write() as session:
                session.run("UPDATE study SET paused = NOT paused")

    laptop.ok("submit", laptop.write(study()))
    monkeypatch.setattr(SqliteFile, "writable", property(lambda file: str(file.path) != laptop.db))
    with closing(swarmsweep.connect(laptop.db)) as kept:
        with pytest.raises(SwarmsweepError, match="changed by its owner"), Database(laptop.db).read():
            owner_pauses()
        assert kept.execute("SELECT paused FROM study").fetchall() == [(0,)]


def on_nfs(user, host):
    """The mount table and the host's name are all that the product sees of either."""
    user.write(f"/dev/root / ext4 rw 0 0\nserver:/home {user.folder.resolve()} nfs4 rw 0 0\n", "mounts")
    return f"""
import pathlib, socket
from swarmsweep.db import network_folder
network_folder._MOUNTS = pathlib.Path({str(user.folder / "mounts")!r})
socket.gethostname = lambda: {host!r}
"""


def test_on_a_network_folder_it_keeps_no_log_and_serves_one_host_at_a_time(laptop):
    laptop.ok("run", laptop.write(study()))
    laptop.patch_python(on_nfs(laptop, "node-1"))
    run = laptop.start("run", laptop.write(study("long", seeds=1, iterations=1_000_000), "long.toml"))
    wait_for(lambda: "1 live worker" in laptop.ok("status"))
    assert not list(laptop.folder.glob("*-wal"))

    laptop.patch_python(on_nfs(laptop, "login-2"))
    assert "in use on node-1" in laptop.refused("status")
    run.terminate()
    run.wait()
    laptop.ok("status")
    assert [path.name for path in laptop.folder.glob("swarmsweep.db*")] == ["swarmsweep.db"]


def test_a_connection_that_python_keeps_has_a_lease_until_it_is_closed(laptop, monkeypatch):
    monkeypatch.setattr("swarmsweep.db.sqlite_file.is_on_network", lambda _: True)
    with closing(swarmsweep.connect(laptop.db)):
        assert len(list(laptop.folder.glob("*-host-*"))) == 1
    assert not list(laptop.folder.glob("*-host-*"))


def test_a_killed_hosts_lease_lapses(tmp_path):
    (left := tmp_path / "a.db-host-node-1-0a1b2c3d").touch()
    with pytest.raises(SwarmsweepError, match="in use on node-1"):
        network_folder.HostLease(tmp_path / "a.db")
    os.utime(left, (0, time.time() - 61))
    network_folder.HostLease(tmp_path / "a.db").release()
    assert list(tmp_path.iterdir()) == []


def test_a_sqlite_that_is_too_old_is_named(laptop):
    laptop.patch_python("import sqlite3\nsqlite3.sqlite_version, sqlite3.sqlite_version_info = '3.26.0', (3, 26, 0)")
    assert "SQLite 3.26.0, and swarmsweep needs 3.34" in laptop.refused("status")
    assert not list(laptop.folder.glob("*.db"))
