"""Work that can be done gets done, and work that cannot comes to an end."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from faults import LONG, SLOW, finish, slowed
from harness import COMMAND, ROOT, study, wait_for

from swarmsweep.db import claims, crashes, workers
from swarmsweep.db.claims import LeaseHolder
from swarmsweep.worker import machine
from swarmsweep.worker.machine import this_worker

pytestmark = pytest.mark.usefixtures("real_processes")

# The worker starts under a limit, which its children then meet.
WEAK = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (3 << 30, 3 << 30))
if "swarmsweep.worker.child" in sys.orig_argv:
    import numpy
    from swarmsweep.trainer.training import Training
    Training.__init__ = lambda *_: numpy.ones(1 << 30)
"""
SEVERAL = study(seeds=1, iterations=100, more="[grid]\nhidden = [1, 2, 3, 4]")


def test_a_weak_worker_leaves_what_it_cannot_do_to_a_healthy_one(cluster):
    slowed(cluster, SEVERAL, lease=3, pause=0.01).worker()
    wait_for(lambda: cluster.one("SELECT count(*) FROM worker"))
    cluster.environment["PYTHONPATH"] = str(cluster.folder / "weak")
    (cluster.folder / "weak").mkdir()
    cluster.write(WEAK, "weak/sitecustomize.py")
    weak = cluster.worker()
    wait_for(lambda: cluster.one("SELECT count(*) FROM worker") == 2)
    cluster.ok("run", "study.toml")
    cluster.assert_undisturbed()
    assert "MemoryError" in weak.log.read_text()
    assert cluster.one("SELECT max(failures) FROM run") == 0


def test_a_crash_on_the_healthy_node_too_does_not_send_the_run_back_to_the_weak_one(user):
    user.ok("submit", user.write(study(seeds=1)))
    run_id, weak, healthy = user.one("SELECT id FROM run"), this_worker(1)._replace(memory=1), this_worker(1)
    states = []
    with user.database.write() as session:
        for worker in (weak, healthy):
            workers.record_heartbeat(session, worker)
        for worker in (weak, healthy, healthy, healthy):
            assert not crashes.left_to_others(session, run_id, worker.id)
            claims.claim(session, [run_id], LeaseHolder(worker.id, 1), lease=60)
            crashes.record(session, LeaseHolder(worker.id, 1), "killed")
            assert crashes.left_to_others(session, run_id, weak.id)
            crashes.requeue_failed(session, healthy)
            states.append(session.run("SELECT state FROM run").scalar())
    assert states == ["pending", "pending", "pending", "failed"]


def test_a_larger_worker_takes_up_what_failed_for_want_of_one(cluster):
    cluster.patch_python(WEAK)
    cluster.set(lease_seconds=3)
    cluster.worker()
    assert "MemoryError" in cluster.refused("run", cluster.write(study(seeds=1)))
    del cluster.environment["PYTHONPATH"]
    cluster.worker()
    wait_for(lambda: cluster.count("done"))


def test_a_run_that_takes_its_whole_worker_down_each_time_fails_in_the_end(user):
    user.ok("submit", user.write(study(seeds=2)))
    ids = [row[0] for row in user.sql("SELECT id FROM run ORDER BY seed")]
    for _ in range(30):
        with user.database.write() as session:
            claims.claim(session, ids, LeaseHolder("w", 1), lease=-1) or claims.claim(
                session, ids[:1], LeaseHolder("w", 1), -1
            )
            claims.expire_leases(session, interval=0, grace=1e10)
    assert user.sql("SELECT state, attempts FROM runs ORDER BY seed") == [("failed", 20), ("pending", 10)]
    assert "whole worker was lost 20 times" in user.ok("status")
    user.ok("retry", "s")
    user.ok("run", "study.toml")


def test_state_of_any_size_is_saved_in_parts_and_moves_with_its_study(laptop, new_postgres):
    parts = "from swarmsweep.db import checkpoints\ncheckpoints.PART_BYTES = 9000\n"
    slowed(laptop, LONG, lease=600).set(checkpoint_seconds=0.3)
    laptop.patch_python(SLOW.format(pause=0.02) + parts)
    run = laptop.start("run", "study.toml")
    wait_for(lambda: laptop.one("SELECT count(*) FROM checkpoint_part") > 2)
    os.killpg(run.pid, signal.SIGKILL)
    run.wait()
    saved = laptop.one("SELECT iteration FROM checkpoint")
    laptop.patch_python(SLOW.format(pause=f"0 if arguments[1] >= {saved} else 1 / 0"))  # no iteration twice
    laptop.ok("transfer", "s", "--to", server := new_postgres())
    laptop.ok("run", "study.toml", "--db", server)
    laptop.ok("transfer", "s", "--db", server, "--to", laptop.db)
    finish(laptop)
    assert laptop.one("SELECT count(*) FROM checkpoint_part") == 0


def test_run_says_why_no_worker_computes_its_study(cluster):
    run = cluster.start("run", cluster.write(study()))
    wait_for(lambda: cluster.one("SELECT count(*) FROM worker"))
    cluster.patch_python("from swarmsweep.core import versions\nversions.METHOD_VERSION = 99")
    cluster.worker()
    wait_for(lambda: "No worker is computing s" in run.log.read_text())
    assert "this swarmsweep has 99" in run.log.read_text()


def test_the_sbatch_script_hands_back_and_requeues_itself_before_the_time_limit(cluster):
    slowed(cluster, LONG, lease=600, pause=0.1).ok("submit", "study.toml")
    (cluster.folder / cluster.write('#!/bin/sh\necho "$@" > asked\n', "scontrol")).chmod(0o755)
    job = {"SLURM_CPUS_PER_TASK": "1", "SLURM_JOB_ID": "7", "SLURM_ARRAY_JOB_ID": "7", "SLURM_ARRAY_TASK_ID": "3"}
    job["PATH"] = f"{cluster.folder}:{Path(COMMAND).parent}:{os.environ['PATH']}"
    script = ROOT / "examples/worker.sbatch"
    with subprocess.Popen(["bash", script], cwd=cluster.folder, env=cluster.environment | job) as batch:
        try:
            wait_for(lambda: cluster.count("running"))
        finally:
            batch.send_signal(signal.SIGUSR1)
    assert ((cluster.folder / "asked").read_text(), cluster.count("pending")) == ("requeue 7_3\n", 1)


def test_a_node_that_dies_whole_leaves_the_run_to_one_that_refused_only_other_runs(user):
    user.ok("submit", user.write(study(seeds=1)))
    user.ok("submit", user.write(study("other", '["wine"]', seeds=1)))
    run_id, other = (user.one(f"SELECT run_id FROM runs WHERE study = '{name}'") for name in ("s", "other"))
    weak, healthy = this_worker(1)._replace(memory=1), this_worker(1)
    with user.database.write() as session:
        for worker in (weak, healthy):
            workers.record_heartbeat(session, worker)
        workers.refuse(session, healthy.id, other.partition("-")[0], "It lacks a plug-in.")
        while not crashes.left_to_others(session, run_id, weak.id):
            assert claims.claim(session, [run_id], LeaseHolder(weak.id, 1), lease=-1)
            claims.expire_leases(session, interval=0, grace=1e10)
        assert claims.claim(session, [run_id], LeaseHolder(healthy.id, 1), lease=60)
        assert [workers.refusals(session, workers.live(session), study) for study in (1, 2)] == [
            [],
            ["It lacks a plug-in."],
        ]


@pytest.mark.parametrize(
    ("line", "file"), [("0::/job/step", "job/memory.max"), ("7:memory:/job/step", "memory/job/memory.limit_in_bytes")]
)
def test_a_jobs_memory_limit_is_read_from_its_control_group(monkeypatch, tmp_path, line, file):
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text("1200000\n")
    (tmp_path / "own").write_text(f"3:cpu,cpuacct:/\n{line}\n")
    monkeypatch.setattr(machine, "_GROUPS", tmp_path)
    monkeypatch.setattr(machine, "_OWN_GROUP", tmp_path / "own")
    assert machine.usable_memory(4) == 300_000
