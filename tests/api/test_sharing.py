"""Several people on one database: a command acts on the study that it began with, and disturbs no other."""

import os
import signal
import subprocess

import pytest
from faults import LONG, slowed
from harness import COMMAND, study, wait_for

import swarmsweep
from swarmsweep.db import workers
from swarmsweep.worker import follow
from swarmsweep.worker.machine import this_worker

pytestmark = pytest.mark.usefixtures("real_processes")


def test_a_running_study_is_not_displaced_until_it_is_paused(user):
    run = slowed(user, LONG, lease=600, pause=0.1).start("run", "study.toml")
    wait_for(lambda: user.count("running"))
    other = user.write(study(datasets='["wine"]'), "other.toml")
    assert "is running, and this one would displace it" in user.refused("submit", other)
    assert "would displace it" in user.refused("submit", other, "--dry-run")
    user.ok("submit", other, "--db", "other.db")
    assert "would displace it" in user.refused("transfer", "s", "--db", "other.db", "--to", user.db)
    assert (user.sql("SELECT name, paused FROM study"), user.one("SELECT count(*) FROM run")) == ([("s", False)], 1)
    assert run.poll() is None
    user.ok("pause", "s")
    assert "as 's@1'" in user.ok("submit", other)


def test_nor_is_one_that_someone_waits_for_before_any_worker_has_started(cluster):
    run = cluster.start("run", cluster.write(study()))
    wait_for(lambda: cluster.one("SELECT count(*) FROM worker"))
    other = cluster.write(study(seeds=1), "other.toml")
    assert "would displace it" in cluster.refused("submit", other)
    assert "0 live workers" in cluster.ok("status")
    run.kill()
    run.wait()
    assert "as 's@1'" in cluster.ok("submit", other)


@pytest.mark.parametrize("other", [study(datasets='["wine"]'), study(datasets='["iris", "wine"]', seeds=3)])
def test_python_returns_the_rows_of_the_study_that_it_began_with(laptop, monkeypatch, other):
    def then_another_takes_the_name(*arguments):
        progress = original(*arguments)
        laptop.ok("run", laptop.write(other, "other.toml"))
        return progress

    original = follow.follow
    monkeypatch.setattr(follow, "follow", then_another_takes_the_name)
    rows = swarmsweep.run(laptop.folder / laptop.write(study()), db=laptop.db)
    assert rows[["dataset", "seed"]].to_numpy().tolist() == [["iris", 0], ["iris", 1]]


def test_a_pilot_or_a_paused_twin_adds_its_results_and_changes_nothing_else(user):
    user.ok("run", user.write(study(seeds=2)), "--db", "pilot.db")
    user.ok("pause", "s", "--db", "pilot.db")
    user.ok("submit", "study.toml")
    assert "2 new results" in user.ok("transfer", "s", "--db", "pilot.db", "--to", user.db)
    assert user.sql("SELECT name, paused FROM study") == [("s", False)]
    user.ok("submit", user.write(study(seeds=50)))
    assert "keeps its form" in user.ok("transfer", "s", "--db", "pilot.db", "--to", user.db)
    assert user.sql("SELECT name, paused FROM study") == [("s", False)]
    assert user.sql("SELECT state, runs FROM progress ORDER BY 1") == [("done", 2), ("pending", 48)]


def test_delete_removes_no_more_than_was_confirmed(user):
    user.ok("run", user.write(study("a")))
    user.ok("submit", user.write(study("b")))
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([COMMAND, "delete", "a"], cwd=user.folder, env=user.environment, **pipes) as asking:
        assert "the 0 results" in asking.stderr.read(30)
        user.ok("delete", "b", "--yes")
        assert "Nothing was deleted" in asking.communicate("y\n")[1]
    assert user.count("done") == 2


def row_of(user, name):
    return next(line.split() for line in user.ok("status").splitlines() if line.startswith(f"{name} "))


def test_the_runs_of_a_killed_process_do_not_count_as_running(user):
    run = slowed(user, LONG, lease=2, pause=0.1).start("run", "study.toml")
    wait_for(lambda: user.count("running"))
    assert row_of(user, "s") == ["s", "running", "1", "0", "1", "0", "0"]
    os.killpg(run.pid, signal.SIGKILL)
    run.wait()
    assert row_of(user, "s") == ["s", "waiting", "1", "0", "0", "1", "0"]
    wait_for(lambda: user.sql("SELECT state FROM progress UNION SELECT state FROM runs") == [("pending",)], 10)


@pytest.mark.parametrize("place", ["laptop", "cluster"])
def test_a_study_that_only_shares_runs_with_the_active_one_is_waiting(request, place):
    user = slowed(request.getfixturevalue(place), study("active", seeds=1, iterations=600), lease=600, pause=0.1)
    user.ok("submit", "study.toml")
    user.ok("submit", user.write(study("later", seeds=20_000, iterations=600), "later.toml"))
    user.worker() if place == "cluster" else user.start("run", "study.toml")
    wait_for(lambda: user.count("running"))
    assert (row_of(user, "active")[1], row_of(user, "later")[1]) == ("running", "waiting")


def test_the_later_studies_of_a_collection_are_waited_for_too(laptop):
    laptop.patch_python(
        "from swarmsweep.papers import studies\nstudies.COLLECTIONS['thesis'] = ['baseline', 'quickstart']"
    )
    laptop.start("run", "thesis", "--workers", 1)
    wait_for(lambda: laptop.count("running"))
    assert "would displace it" in laptop.refused("submit", laptop.write(study("quickstart")))


def test_a_worker_in_a_container_with_the_hosts_name_is_not_taken_for_dead(laptop):
    with laptop.database.write() as session:
        workers.record_heartbeat(session, this_worker(1)._replace(pid=2**22 + 1))
        assert workers.live(session) == []
        session.run("UPDATE worker SET process_space = 'a container'")
        assert len(workers.live(session)) == 1
