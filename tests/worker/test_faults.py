"""Whatever happens, each run ends with one result, the same to the bit. All faults hit real processes."""

import os
import pickle
import signal
import time

import psycopg2
import pytest
import redis
from faults import BUSY, GATED, LONG, SLOW, finish, slowed
from harness import family, signal_all, study, wait_for

from swarmsweep.db.backlog import platform_id
from swarmsweep.scheduler.broker import TASK, Broker

pytestmark = pytest.mark.usefixtures("real_processes")


def queue_of(cluster, servers):
    with cluster.database.read() as session:
        return Broker(servers.broker_url).queue(platform_id(session))


def busy_worker(cluster, **options):
    cluster.ok("submit", "study.toml")
    worker = cluster.worker(**options)
    wait_for(lambda: cluster.count("running"))
    return worker


def test_a_killed_pool_child_is_replaced(cluster):
    worker = busy_worker(slowed(cluster, lease=600))  # the parent must notice; no lease runs out in time
    signal_all(family(worker)[1:], signal.SIGKILL)
    finish(cluster)
    assert cluster.one("SELECT max(attempt) FROM run") == 2
    assert "SIGKILL" in worker.log.read_text()


def test_another_worker_takes_over_from_a_killed_one(cluster):
    slowed(cluster).patch_python(GATED.format(condition="os.path.exists('go')"))
    victim = busy_worker(cluster)
    cluster.worker()
    wait_for(lambda: cluster.one("SELECT count(DISTINCT worker_id) FROM run WHERE state = 'running'") == 2)
    signal_all(family(victim), signal.SIGKILL)
    cluster.write("", "go")
    finish(cluster)
    assert cluster.one("SELECT max(attempt) FROM run") > 1


def test_children_do_not_outlive_a_killed_parent(cluster):
    worker = busy_worker(slowed(cluster, LONG, lease=600))
    _, child = family(worker)
    worker.kill()
    wait_for(lambda: cluster.count("pending") == 1)
    wait_for(lambda: not child.is_running() or child.status() == "zombie")


def test_a_study_finishes_after_its_submitter_died_while_publishing(cluster):
    cluster.patch_python(
        "import os\nfrom swarmsweep.db import backlog\nbacklog.PUBLISHING_LEASE = 1\n"
        "backlog.keep_publishing = lambda *_: os.kill(os.getpid(), 9)"
    )
    assert cluster.call("submit", cluster.write(BUSY)).returncode == -signal.SIGKILL
    del cluster.environment["PYTHONPATH"]
    cluster.worker()
    finish(cluster)


def test_a_killed_local_run_resumes_at_once(user):
    run = slowed(user, lease=600).start("run", "study.toml")
    wait_for(lambda: user.count("running"))
    os.killpg(run.pid, signal.SIGKILL)
    run.wait()
    user.ok("run", "study.toml")
    finish(user)


@pytest.mark.parametrize("fault", ["flush", "kill", "restart"])
def test_redis_may_lose_everything(cluster, servers, fault):
    worker = busy_worker(slowed(cluster))
    if fault == "flush":
        redis.Redis.from_url(servers.broker_url).flushall()
    else:
        os.kill(servers.redis.pid, signal.SIGKILL) if fault == "kill" else servers.redis.stop()
        wait_for(lambda: "Waiting for it" in worker.log.read_text())
        servers.redis.start()
    finish(cluster)
    assert worker.poll() is None
    assert servers.config.broker_password not in worker.log.read_text()


def test_each_message_may_come_twice(cluster, servers):
    cluster.ok("submit", cluster.write(BUSY))
    client, key = redis.Redis.from_url(servers.broker_url), f"{queue_of(cluster, servers).key}:1"
    messages = client.lrange(key, 0, -1)
    client.delete(key)
    client.rpush(key, *(message for message in messages for _ in range(2)))
    cluster.worker(slots=2)
    finish(cluster)
    assert cluster.one("SELECT max(attempt) FROM run") == 1


def test_a_pickled_or_malformed_message_is_dropped_unread(cluster, servers):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(cluster.folder / "unpickled"),)

    queue = queue_of(cluster, servers)
    with queue.app.connection_for_write() as connection:
        connection.Producer().publish(
            pickle.dumps(Payload()),
            content_type="application/x-python-serialize",
            content_encoding="binary",
            headers={"task": TASK, "id": "1"},
            routing_key=queue.name,
        )
    queue.publish([{"not": "a batch"}, ["no such run"], []], priority=0)
    redis.Redis.from_url(servers.broker_url).lpush(queue.key, "not even JSON")
    cluster.ok("submit", cluster.write(study()))
    cluster.worker()
    finish(cluster)
    assert not (cluster.folder / "unpickled").exists()


def test_a_postgres_outage_longer_than_the_lease_costs_no_run_its_claim(cluster, servers):
    worker = busy_worker(slowed(cluster, LONG, lease=4, pause=0.015))
    watcher = cluster.start("run", "study.toml")
    wait_for(lambda: "reused" in watcher.log.read_text())
    servers.postgres.stop()
    lease_over = time.time() + 4
    wait_for(lambda: time.time() > lease_over and "Waiting for it" in worker.log.read_text())
    servers.postgres.start()
    finish(cluster)
    assert (watcher.wait(), worker.poll()) == (0, None), watcher.log.read_text()
    assert cluster.one("SELECT max(attempt) FROM run") == 1
    assert "Waiting for it" in worker.log.read_text()


FREEZE_ONCE = """
import os, signal
from swarmsweep.db import {module} as module
step = module.{step}
def frozen(*arguments):
    module.{step} = step
    os.kill(os.getpid(), signal.SIGSTOP)
    return step(*arguments)
module.{step} = frozen
"""


@pytest.mark.parametrize(("module", "step"), [("progress", "of_study"), ("workers", "not_stopped_on")])
def test_run_waits_out_an_outage_that_begins_before_its_first_run(cluster, servers, module, step):
    cluster.patch_python(FREEZE_ONCE.format(module=module, step=step))
    run = cluster.start("run", cluster.write(study()), "--workers", 1)
    wait_for(lambda: family(run)[0].status() == "stopped")
    servers.postgres.stop()
    run.send_signal(signal.SIGCONT)
    wait_for(lambda: run.poll() is not None or "Waiting for it" in run.log.read_text())
    servers.postgres.start()
    assert run.wait() == 0, run.log.read_text()
    finish(cluster)


def test_postgres_may_die_in_the_middle_of_a_commit(cluster, servers):
    cluster.ok("submit", cluster.write(study()))
    blocker = psycopg2.connect(cluster.db)
    blocker.cursor().execute("LOCK network IN EXCLUSIVE MODE")  # a commit writes this table last
    cluster.worker()
    wait_for(lambda: cluster.sql("SELECT 1 FROM pg_locks WHERE NOT granted"))
    os.kill(servers.postgres.pid, signal.SIGKILL)
    wait_for(lambda: servers.postgres.pid is None)
    servers.postgres.start()
    finish(cluster)
    assert cluster.one("SELECT max(attempt) FROM run") == 1


def test_a_full_disk_is_a_clear_error_and_the_study_resumes(laptop):
    laptop.write(study(seeds=40, iterations=500))
    laptop.ok("submit", "study.toml")
    # SQLite then reports what it does on a full disk, and no mount is needed.
    laptop.patch_python(
        "from swarmsweep.db import sqlite_functions as f\nregister = f.register\n"
        "f.register = lambda c: (register(c), c.execute('PRAGMA max_page_count = 75'))"
    )
    assert "disk seems full" in laptop.refused("run", "study.toml")
    assert laptop.count("done") < 40
    del laptop.environment["PYTHONPATH"]
    laptop.ok("run", "study.toml")
    finish(laptop)


FREEZE_BEFORE_COMMIT = """
import os, pathlib, signal, sys
if "swarmsweep.worker.child" in sys.orig_argv:
    from swarmsweep.db import results
    from swarmsweep.worker.batch import BatchRunner
    train, commit = BatchRunner._train, results.commit
    BatchRunner._train = lambda *arguments: (train(*arguments), os.kill(os.getpid(), signal.SIGSTOP))[0]
    results.commit = lambda s, done, w: pathlib.Path("late").write_text(f"{commit(s, done, w)} of {len(done)}")
"""


def test_the_late_commit_of_a_frozen_worker_changes_nothing(cluster):
    slowed(cluster, study(seeds=1)).patch_python(FREEZE_BEFORE_COMMIT)
    sleeper = busy_worker(cluster)
    wait_for(lambda: family(sleeper)[1].status() == "stopped")
    signal_all(frozen := family(sleeper), signal.SIGSTOP)
    del cluster.environment["PYTHONPATH"]
    cluster.worker()
    finish(cluster)
    before = cluster.sql("SELECT * FROM result"), cluster.sql("SELECT * FROM run")
    signal_all(frozen, signal.SIGCONT)
    assert wait_for(lambda: (cluster.folder / "late").exists() and (cluster.folder / "late").read_text()) == "0 of 1"
    sleeper.terminate()
    assert sleeper.wait() == 0
    assert (cluster.sql("SELECT * FROM result"), cluster.sql("SELECT * FROM run")) == before
    assert cluster.one("SELECT attempts FROM result") == 2


POISON = """
import sys
if "swarmsweep.worker.child" in sys.orig_argv:
    import ctypes, numpy, resource
    from swarmsweep.trainer.training import Training
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    start = Training.__init__
    def poisoned(self, data, runs, route):
        seeds = [run.seed for run in runs]
        if 1 in seeds: raise ValueError("poisoned")
        if 3 in seeds: ctypes.string_at(0)
        if 5 in seeds: numpy.ones(2**55)
        start(self, data, runs, route)
    Training.__init__ = poisoned
"""


@pytest.mark.parametrize("place", ["laptop", "cluster"])
def test_a_poisoned_run_fails_alone_after_three_attempts_and_can_be_retried(request, place):
    user = request.getfixturevalue(place)
    user.patch_python(POISON)
    user.set(lease_seconds=3)
    worker = user.worker(slots=2) if place == "cluster" else None
    assert "3 runs failed" in user.refused("run", user.write(study(seeds=8)))
    assert user.sql("SELECT seed, failures FROM runs WHERE state <> 'done' ORDER BY 1") == [(1, 3), (3, 3), (5, 3)]
    status = user.ok("status")
    assert all(cause in status for cause in ("ValueError: poisoned", "SIGSEGV", "MemoryError"))

    del user.environment["PYTHONPATH"]
    if worker:
        worker.terminate()
        assert worker.wait() == 0
        user.worker()
    assert "3 failed runs" in user.ok("retry", "s")
    user.ok("run", "study.toml")
    finish(user)


def test_sigterm_saves_a_long_run_and_it_resumes_to_the_same_bits(cluster):
    at_iteration_60 = "0.02 if arguments[1] != 60 else open('worth-saving', 'w').close() or 0"
    worker = busy_worker(slowed(cluster, LONG, lease=600, pause=at_iteration_60))
    wait_for((cluster.folder / "worth-saving").exists)
    signal_all(family(worker), signal.SIGTERM)  # as SLURM does
    assert worker.wait() == 0
    saved = cluster.one("SELECT iteration FROM checkpoint")
    assert cluster.count("pending") == 1
    cluster.patch_python(SLOW.format(pause=f"0 if arguments[1] >= {saved} else 1 / 0"))  # no iteration twice
    cluster.worker()
    finish(cluster)


def test_a_killed_long_run_resumes_from_its_last_checkpoint(user):
    slowed(user, LONG, lease=600, pause=0.02).set(checkpoint_seconds=0.3)
    run = user.start("run", "study.toml")
    saved = wait_for(lambda: user.one("SELECT max(iteration) FROM checkpoint"))
    os.killpg(run.pid, signal.SIGKILL)
    run.wait()
    user.patch_python(SLOW.format(pause=f"0 if arguments[1] >= {saved} else 1 / 0"))
    user.ok("run", "study.toml")
    finish(user)


def test_a_worker_leaves_runs_that_it_cannot_compute_to_others(cluster):
    cluster.ok("submit", cluster.write(study()))
    cluster.patch_python("from swarmsweep.core import versions\nversions.METHOD_VERSION = 99")
    cluster.worker()
    wait_for(lambda: cluster.one("SELECT count(note) FROM worker"))
    assert "need method version 1, and this swarmsweep has 99" in cluster.ok("status")
    assert cluster.one("SELECT max(attempt) FROM run") == 0
    del cluster.environment["PYTHONPATH"]
    cluster.worker()
    finish(cluster)


def test_dying_while_loading_the_data_counts_against_the_run(laptop):
    laptop.patch_python("import numpy, os\nnumpy.load = lambda *_, **__: os.kill(os.getpid(), 9)")
    assert "runs out of memory" in laptop.refused("run", laptop.write(study(seeds=1)))


def test_a_frozen_child_holds_up_neither_the_study_nor_the_command(laptop):
    slowed(laptop).patch_python(
        SLOW.format(pause=0.004) + "from swarmsweep.worker import pool\npool.SHUTDOWN_SECONDS = 1"
    )
    run = laptop.start("run", "study.toml", "--workers", 2)
    pid = wait_for(lambda: laptop.one("SELECT max(pid) FROM run WHERE state = 'running'"))
    with laptop.database.write():  # frozen inside a write, it would hold the file's lock
        os.kill(pid, signal.SIGSTOP)
    assert run.wait() == 0
    finish(laptop)


def test_more_slots_than_connections_get_through(cluster, servers):
    held = [psycopg2.connect(cluster.db) for _ in range(88)]  # of 100, three of which are the superuser's
    try:
        slowed(cluster, study(seeds=1, iterations=100, more=f"[grid]\nhidden = {list(range(1, 25))}"), lease=60)
        cluster.ok("run", "study.toml", "--workers", 12)
    finally:
        for connection in held:
            connection.close()
    finish(cluster)
    assert cluster.one("SELECT max(attempt) FROM run") == 1
