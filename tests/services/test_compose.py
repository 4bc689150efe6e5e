"""docker-compose.yml without a Docker engine: its resolved commands run here, against local programs."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import urllib.request
from contextlib import ExitStack, closing
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import psycopg2
import pytest
import redis
import yaml
from harness import ROOT, wait_for

from swarmsweep.services.account import as_owner_of, make_server_folder
from swarmsweep.services.network import LOOPBACK, free_port, port_problem
from swarmsweep.services.programs import postgres_programs

pytestmark = pytest.mark.slow

DOCKERFILE = dict(re.findall(r"^([A-Z]+) (.*)", (ROOT / "Dockerfile").read_text(), re.MULTILINE))


def make_project(folder):
    for name in ("docker-compose.yml", "Dockerfile", "scripts/compose-env.sh", "db/roles.sql"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    return folder


def write_env(project):
    subprocess.run(["sh", project / "scripts/compose-env.sh"], check=True)
    return dict(re.findall(r"^(\w+_PASSWORD)=(.*)", (project / ".env").read_text(), re.MULTILINE))


def compose_config(project, **variables):
    standalone = shutil.which("docker-compose", path=f"{os.environ['PATH']}:{ROOT}/.tools/bin")
    compose = [standalone] if standalone else ["docker", "compose"]
    environment = {"PATH": os.environ["PATH"], "HOME": str(Path.home()), **variables}
    return subprocess.run([*compose, "config"], cwd=project, env=environment, capture_output=True, text=True)


def resolved_services(project, **variables):
    result = compose_config(project, **variables)
    assert result.returncode == 0, result.stderr
    return yaml.safe_load(result.stdout.replace("$$", "$"))["services"]


def mounts(service):
    """Target to source. Compose 1 prints the short form, later versions the long."""
    pairs = (v.split(":")[:2] if isinstance(v, str) else (v["source"], v["target"]) for v in service["volumes"])
    return {target: source for source, target in pairs}


class Containers(ExitStack):
    """Runs each service as a local process. Only addresses and ports differ from the resolved file."""

    def __init__(self, services):
        super().__init__()
        self.services = services
        self.db_port = free_port(LOOPBACK)
        self.broker_port = free_port(LOOPBACK, avoid=[self.db_port])
        self.path = os.pathsep.join([str(Path(sys.executable).parent), str(postgres_programs()), os.environ["PATH"]])

    def environment(self, name):
        variables = {
            key: value.replace("@postgres:5432/", f"@{LOOPBACK}:{self.db_port}/").replace(
                "@redis:6379/", f"@{LOOPBACK}:{self.broker_port}/"
            )
            for key, value in self.services[name]["environment"].items()
        }
        local = {
            "postgres": {"PGPORT": str(self.db_port)},
            "redis": {"REDIS_BIND": LOOPBACK, "REDIS_PORT": str(self.broker_port)},
        }
        return {"PATH": self.path, **variables, **local.get(name, {})}

    def start(self, name, command, folder, stop_signal=signal.SIGTERM):
        process = subprocess.Popen(command, env=self.environment(name), cwd=folder)
        self.callback(process.kill)
        self.callback(process.wait, 30)
        self.callback(process.send_signal, stop_signal)
        return process

    def is_healthy(self, name):
        form, *check = self.services[name]["healthcheck"]["test"]
        return subprocess.run(check, shell=form == "CMD-SHELL", env=self.environment(name)).returncode == 0

    def start_postgres(self, folder):
        """What the image's entry point does with an empty volume."""
        make_server_folder(folder)
        password = self.environment("postgres")["POSTGRES_PASSWORD"]
        (folder / "password").write_text(password)
        shutil.chown(folder / "password", folder.stat().st_uid)
        initdb, postgres = (as_owner_of(folder, postgres_programs() / name) for name in ("initdb", "postgres"))
        data = ["-D", folder / "data"]
        access = ["--username=postgres", f"--pwfile={folder}/password", "--auth=scram-sha-256"]
        subprocess.run([*initdb, *data, *access, "--encoding=UTF8", "--locale=C"], cwd="/", check=True)
        self.start("postgres", [*postgres, *data, "-h", LOOPBACK, "-k", ""], "/", signal.SIGINT)
        wait_for(lambda: self.is_healthy("postgres"))
        superuser = self.environment("postgres") | {"PGHOST": LOOPBACK, "PGUSER": "postgres", "PGPASSWORD": password}
        for target, source in mounts(self.services["postgres"]).items():
            if target.startswith("/docker-entrypoint-initdb.d/"):
                subprocess.run(["psql", "-X", "-v", "ON_ERROR_STOP=1", "-f", source], env=superuser, check=True)

    def run_scheduler(self, *command):
        scheduler = self.services["scheduler"]
        return subprocess.check_output(
            [*json.loads(DOCKERFILE["ENTRYPOINT"]), *(command or scheduler["command"])],
            env=self.environment("scheduler"),
            cwd=mounts(scheduler)[scheduler["working_dir"]],
            text=True,
        )


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = make_project(tmp_path_factory.mktemp("compose"))
    write_env(project)
    return project


@pytest.fixture(scope="module")
def containers(project, tmp_path_factory):
    folder = tmp_path_factory.mktemp("servers")
    with Containers(resolved_services(project)) as containers:
        assert not containers.is_healthy("postgres") and not containers.is_healthy("redis")
        containers.start("redis", containers.services["redis"]["command"], folder)
        containers.start_postgres(folder / "postgres")
        wait_for(lambda: containers.is_healthy("redis"))
        yield containers


def test_nothing_starts_without_generated_passwords(tmp_path):
    result = compose_config(make_project(tmp_path))
    assert result.returncode != 0
    assert "scripts/compose-env.sh" in result.stderr


def test_passwords_are_fresh_private_and_kept(project, tmp_path):
    ours, others = write_env(project), write_env(make_project(tmp_path))
    assert len({*ours.values(), *others.values()}) == 8
    assert write_env(project) == ours
    assert (project / ".env").stat().st_mode & 0o777 == 0o600
    for service in resolved_services(project).values():
        del service["environment"]
        assert not any(password in str(service) for password in ours.values())


def test_ports_are_on_loopback_and_data_in_a_volume(project):
    services = resolved_services(project)
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert [p.split(":")[0] if isinstance(p, str) else p["host_ip"] for p in ports] == [LOOPBACK] * 3
    assert mounts(services["postgres"])["/var/lib/postgresql/data"] == "database"


def test_workers_scale_as_non_root_once_the_servers_are_healthy(project):
    worker = resolved_services(project)["worker"]
    assert not {"user", "container_name", "ports", "volumes"} & worker.keys()
    assert DOCKERFILE["USER"] == "swarmsweep"
    conditions = {name: each["condition"] for name, each in worker["depends_on"].items()}
    assert conditions == {"postgres": "service_healthy", "redis": "service_healthy"}


def test_scheduler_takes_a_study_from_any_folder(project, tmp_path):
    scheduler = resolved_services(project, STUDY="mine.toml", STUDY_FOLDER=str(tmp_path))["scheduler"]
    assert scheduler["command"] == ["submit", "mine.toml"]
    assert mounts(scheduler)[scheduler["working_dir"]] == str(tmp_path)


def test_the_scheduler_finds_the_ozone_data_or_has_somewhere_to_cache_it(project):
    environment = resolved_services(project, SWARMSWEEP_DATA="data")["scheduler"]["environment"]
    assert (environment["SWARMSWEEP_DATA"], environment["XDG_CACHE_HOME"][:5]) == ("data", "/tmp/")


def test_urls_in_the_env_file_reach_the_servers(project, containers):
    script = "set -a; . ./.env; printenv SWARMSWEEP_DB SWARMSWEEP_READER_DB SWARMSWEEP_BROKER"
    owner, reader, broker = subprocess.check_output(script, shell=True, cwd=project, text=True).split()
    for url, may_create in ((owner, True), (reader, False)):
        assert str(urlsplit(url).port) in str(containers.services["postgres"]["ports"])
        with closing(psycopg2.connect(url, port=containers.db_port)) as db, db.cursor() as cursor:
            cursor.execute("select current_setting('is_superuser'), has_schema_privilege('public', 'create')")
            assert cursor.fetchone() == ("off", may_create)
    assert str(urlsplit(broker).port) in str(containers.services["redis"]["ports"])
    assert redis.Redis(LOOPBACK, containers.broker_port, password=urlsplit(broker).password).ping()
    with pytest.raises(redis.AuthenticationError):
        redis.Redis(LOOPBACK, containers.broker_port).ping()
    processes = str([each.info for each in psutil.process_iter(["cmdline"])])
    assert not any(password in processes for password in write_env(project).values())


def test_quickstart_runs_through_to_results(containers, tmp_path):
    service = containers.services["worker"]
    command = [*json.loads(DOCKERFILE["ENTRYPOINT"]), *service["command"]]
    workers = [containers.start("worker", command, tmp_path) for _ in range(service["deploy"]["replicas"])]
    containers.run_scheduler()

    def value(query):
        url = containers.environment("worker")["SWARMSWEEP_DB"]
        with closing(psycopg2.connect(url)) as db, db.cursor() as cursor:
            cursor.execute(query)
            return cursor.fetchone()[0]

    runs = value("select sum(runs) from progress")
    assert runs > 0
    wait_for(lambda: value("select count(e_g) from results") == runs, seconds=120)
    for worker in workers:
        worker.terminate()
    assert [worker.wait(30) for worker in workers] == [0] * len(workers)

    progress = containers.run_scheduler("sql", "select state, runs from progress", "--format", "csv")
    assert f"done,{runs}" in progress.split()

    port = free_port(LOOPBACK)
    local = [
        {"0.0.0.0": LOOPBACK, "8750": str(port)}.get(word, word) for word in containers.services["dashboard"]["command"]
    ]
    containers.start("dashboard", [*json.loads(DOCKERFILE["ENTRYPOINT"]), *local], tmp_path)
    wait_for(lambda: port_problem(LOOPBACK, port))
    token = containers.environment("dashboard")["SWARMSWEEP_DASHBOARD_TOKEN"]
    request = urllib.request.Request(f"http://{LOOPBACK}:{port}/", headers={"Authorization": f"Bearer {token}"})
    assert f"{runs} / {runs}" in urllib.request.urlopen(request).read().decode()
