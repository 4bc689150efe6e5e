"""Running and managing studies from the command line."""

import os
import signal
import subprocess
from pathlib import Path

import psutil
import pytest
from faults import GATED
from harness import COMMAND, ROOT, family, study, wait_for

from swarmsweep.scheduler.batching import MAX_BATCH_RUNS


def test_init_writes_a_study_that_runs_and_never_overwrites(laptop):
    laptop.ok("init", "mine.toml")
    assert "mine: 40 runs, 40 new" in laptop.ok("submit", "mine.toml", "--dry-run")
    assert "exists already" in laptop.refused("init", "mine.toml")
    assert [path.name for path in laptop.folder.iterdir()] == ["mine.toml"]


def test_copying_a_bundled_study_reads_none_of_its_data(laptop):
    laptop.set(data=laptop.folder)  # ozone is not there
    laptop.ok("init", "mine.toml", "--from", "ensembles")
    assert "niche_pso" in (laptop.folder / "mine.toml").read_text()


def test_the_catalogues_name_what_is_bundled(laptop):
    assert "30600" in laptop.ok("studies")
    assert "Fisher" in laptop.ok("datasets")


def test_a_users_own_modules_do_not_shadow_ours(laptop, real_processes):
    for name in ("db", "analysis", "worker", "json"):
        laptop.write("raise SystemExit('shadowed')", f"{name}.py")
    laptop.ok("run", laptop.write(study()))
    assert laptop.count("done") == 2


def test_bad_input_stores_nothing(laptop):
    assert "Did you mean 'inertia'" in laptop.refused("run", laptop.write(study(more="inertai = 1")))
    assert "Did you mean 'baseline'" in laptop.refused("run", "basline")
    assert "needs PostgreSQL" in laptop.refused("run", "quickstart", "--broker", "redis://127.0.0.1:1")
    assert "needs a broker" in laptop.refused("worker")
    assert [path.name for path in laptop.folder.iterdir()] == ["study.toml"]


@pytest.mark.parametrize(
    ("option", "url", "cause"),
    [
        ("--db", "postgresql://me:hunter2@127.0.0.1:1/x", "PostgreSQL at 127.0.0.1:1/x: Connection refused"),
        ("--db", "postgresql://me@127.0.0.1:1/x?password=hunter2", "Connection refused"),
        ("--db", "postgresql://me:a@hunter2@127.0.0.1:1/x", "%40"),
        ("--db", "postgresql:/me:hunter2@127.0.0.1:1/x", "postgresql://user"),
        ("--broker", "redis://:hunter2@127.0.0.1:1", "Redis at 127.0.0.1:1"),
        ("--broker", "redis://:hunter2/x@127.0.0.1:1", "%2F"),
    ],
)
def test_an_unusable_server_is_named_without_its_password(cluster, real_processes, option, url, cause):
    message = cluster.refused("submit", "quickstart", option, url)
    assert cause in message
    assert "hunter2" not in message
    assert cluster.one("SELECT count(*) FROM study") == 0


def test_a_password_shows_in_no_process_list_or_log(cluster, servers):
    worker = cluster.worker("--db", cluster.db, f"--broker={servers.broker_url}")
    cluster.ok("run", cluster.write(study()))
    seen = " ".join(word for process in family(worker) for word in process.cmdline()) + cluster.ok("status")
    worker.terminate()
    assert worker.wait() == 0
    for password in (servers.config.db_password, servers.config.broker_password):
        assert password not in seen + worker.log.read_text()


def test_extending_or_overlapping_a_study_computes_only_the_difference(user):
    user.ok("run", user.write(study(more="[grid]\nc1 = [1, 2]")))
    extended = study(datasets='["iris", "wine"]', seeds=3, more="[grid]\nc1 = [1, 2, 3]")
    assert "18 runs, 14 new, 4 reused" in user.ok("run", user.write(extended))
    assert "4 runs, 1 new, 3 reused" in user.ok("run", user.write(study("other", seeds=4, more="c1 = 2.0")))
    assert user.sql("SELECT * FROM progress ORDER BY 1") == [("other", "done", 4), ("s", "done", 18)]
    assert user.sql("SELECT count(*), max(attempt) FROM run") == [(19, 1)]


def test_a_changed_study_keeps_its_earlier_results(user):
    user.ok("submit", user.write(study(seeds=1)))
    assert "stays" not in user.ok("run", user.write(study(seeds=3)))
    before = user.sql("SELECT run_id, e_g FROM results ORDER BY 1")
    assert "as 's@1'" in user.ok("run", user.write(study(seeds=2)))
    assert "as 's@2'" in user.ok("run", user.write(study(seeds=2, more="c1 = 1")))
    assert user.sql("SELECT run_id, e_g FROM results WHERE study = 's@1' ORDER BY 1") == before
    assert user.sql("SELECT c1, count(*) FROM results WHERE study = 's' GROUP BY 1") == [(1, 2)]
    assert user.one("SELECT count(*) FROM run") == 5


def test_delete_asks_first_and_keeps_what_another_study_uses(user):
    user.ok("run", user.write(study("big", '["iris", "wine"]', seeds=3)))
    user.ok("run", user.write(study("small")))
    assert "the 4 results that no other study uses" in user.refused("delete", "big", answer="\n")
    assert "Did you mean 'big'" in user.refused("delete", "bigg", "--yes")
    assert user.count("done") == 6
    user.ok("delete", "big", answer="y\n")
    user.assert_undisturbed()
    assert [user.one(f"SELECT count(*) FROM {table}") for table in ("run", "trace", "dataset")] == [2, 6, 1]


def test_ctrl_c_stops_cleanly_and_the_same_command_resumes(user, real_processes):
    user.write(study(more="[grid]\nhidden = [1, 2, 3, 4]"))
    user.patch_python(GATED.format(condition="not groups"))  # each process finishes its first batch and no other
    run = user.start("run", "study.toml", "--workers", 2)
    wait_for(lambda: user.count("done") and user.count("running"))
    processes = family(run)
    os.killpg(run.pid, signal.SIGINT)
    assert run.wait() == 130
    assert "Traceback" not in run.log.read_text()
    assert not any(psutil.pid_exists(process.pid) for process in processes)
    assert user.count("running") == 0 < user.count("pending")
    del user.environment["PYTHONPATH"]
    user.ok("run", "study.toml")
    user.assert_undisturbed()


def test_two_runs_on_one_sqlite_file_share_the_work(laptop, real_processes):
    laptop.write(study(seeds=25, more="[grid]\nhidden = [1, 2, 3, 4]"))
    laptop.patch_python(GATED.format(condition="len(list(pathlib.Path().glob('started-*'))) == 2"))
    runs = [laptop.start("run", "study.toml", "--workers", 1) for _ in range(2)]
    assert [run.wait() for run in runs] == [0, 0]
    assert laptop.sql("SELECT count(DISTINCT worker_id), max(attempts), count(*) FROM result") == [(2, 1, 100)]


def test_a_paused_study_waits_until_it_is_resumed(cluster):
    cluster.ok("submit", cluster.write(study()))
    cluster.ok("pause", "s")
    assert cluster.worker("--exit-when-idle", "--idle-seconds", 1).wait() == 0
    assert "paused" in cluster.ok("status")
    assert cluster.count("pending") == 2
    cluster.ok("resume", "s")
    assert cluster.worker("--exit-when-idle", "--idle-seconds", 0).wait() == 0
    cluster.assert_undisturbed()


def test_a_small_study_is_not_stuck_behind_a_huge_one(cluster):
    cluster.ok("submit", cluster.write(study("huge", seeds=20_000, iterations=2000), "huge.toml"))
    cluster.worker()
    wait_for(lambda: cluster.count("running"))
    cluster.ok("run", cluster.write(study(datasets='["wine"]', seeds=10)))
    before_it = """SELECT count(*) FROM runs WHERE study = 'huge' AND finished_at > (SELECT to_timestamp(submitted_at)
        FROM study WHERE name = 's') AND finished_at < (SELECT min(finished_at) FROM runs WHERE study = 's')"""
    assert cluster.one(before_it) <= 2 * MAX_BATCH_RUNS


def test_replay_tells_a_match_from_a_difference(user):
    user.ok("run", user.write(study()))
    run_id = user.one("SELECT min(run_id) FROM results")
    assert "matches" in user.ok("replay", run_id)
    with user.database.write() as session:
        session.run("UPDATE result SET e_g = e_g * 1.000000000001, kernel_version = 0")
    message = user.refused("replay", run_id)
    assert "e_g, " in message
    assert "kernel version was 0" in message
    assert "no run 'x'" in user.refused("replay", "x")


def test_a_study_moves_to_postgres_and_back_whole(laptop, new_postgres):
    laptop.ok("run", laptop.write(study(datasets='["iris", "henon"]', more="[grid]\ninertia = [0.7, 1000]")))
    laptop.ok(
        "submit", laptop.write(study(datasets='["iris", "henon"]', seeds=3, more="[grid]\ninertia = [0.7, 1000]"))
    )
    server = new_postgres()
    assert "8 new results" in laptop.ok("transfer", "s", "--to", server)
    assert "0 new results" in laptop.ok("transfer", "s", "--to", server)
    laptop.ok("transfer", "s", "--db", server, "--to", "back.db")
    for table in ("results", "traces", "progress", "runs", "network", "dataset", "replicate"):
        here, back = (
            laptop.ok("sql", f"SELECT * FROM {table}", "--format", "csv", "--db", db) for db in (laptop.db, "back.db")
        )
        assert sorted(here.splitlines()) == sorted(back.splitlines())
    assert "0 new, 12 reused (8 done)" in laptop.ok("run", "study.toml", "--db", server)
    assert "4 new results" in laptop.ok("transfer", "s", "--db", server, "--to", laptop.db)
    laptop.assert_undisturbed()


def test_the_sbatch_script_works_through_a_study_and_exits(cluster):
    cluster.ok("submit", cluster.write(study()))
    script = ROOT / "examples/worker.sbatch"
    job = {"SLURM_CPUS_PER_TASK": "1", "PATH": f"{Path(COMMAND).parent}:{os.environ['PATH']}"}
    done = subprocess.run(["bash", script], env=cluster.environment | job, capture_output=True, text=True, check=True)
    assert "Worker with 1 slot" in done.stderr
    cluster.assert_undisturbed()


def test_output_is_utf_8_in_an_ascii_locale(laptop):
    laptop.environment |= {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PYTHONIOENCODING": ""}
    assert laptop.ok("sql", "SELECT char(252) AS letter", "--format", "csv").split() == ["letter", "ü"]
