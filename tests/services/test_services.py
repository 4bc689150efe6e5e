import json
import os
import shutil
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from ipaddress import ip_address
from urllib.parse import urlsplit

import psutil
import psycopg2
import pytest
import redis
from harness import wait_for
from typer.testing import CliRunner

from swarmsweep.cli.services import app
from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.services.network import LOOPBACK, free_port
from swarmsweep.services.programs import postgres_programs
from swarmsweep.services.stack import Stack

pytestmark = pytest.mark.slow


def query(url, statement):
    with closing(psycopg2.connect(url)) as connection, connection, connection.cursor() as cursor:
        cursor.execute(statement)
        return cursor.fetchall() if cursor.description else None


def urls(stack):
    return [stack.db_url, stack.reader_url, stack.admin_url, stack.broker_url]


def listeners(server):
    return {tuple(each.laddr) for each in psutil.net_connections() if is_listener(each, server.port)}


def is_listener(connection, port):
    return connection.status == psutil.CONN_LISTEN and connection.laddr.port == port


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    """In a folder that is awkward to quote, and too deep for a Unix socket."""
    stack = Stack(tmp_path_factory.mktemp("services") / ("deep" * 30) / "it's $HOME")
    stack.start()
    yield stack
    stack.stop()


@pytest.fixture
def unstarted(tmp_path):
    stack = Stack(tmp_path / "new" / "services")
    yield stack
    if stack.env_file.exists():
        stack.stop()


def test_printed_line_loads_the_urls(running):
    result = CliRunner().invoke(app, ["start", "--dir", str(running.folder)])
    script = result.stdout + "printenv SWARMSWEEP_DB SWARMSWEEP_READER_DB SWARMSWEEP_BROKER"
    owner, reader, broker = subprocess.check_output(["sh", "-c", script], text=True).split()
    assert query(owner, "select current_user, current_database()") == [("swarmsweep", "swarmsweep")]
    assert query(reader, "select current_user") == [("swarmsweep_reader",)]
    assert redis.Redis.from_url(broker).ping()
    assert result.stderr.count("already running") == 2


def test_servers_are_unprivileged_on_loopback_and_need_passwords(running):
    for server in running.servers:
        assert listeners(server) == {(LOOPBACK, server.port)}
        assert 0 not in psutil.Process(server.pid).uids()
    with pytest.raises(psycopg2.OperationalError, match="authentication failed"):
        psycopg2.connect(running.admin_url, password="wrong")
    with pytest.raises(redis.AuthenticationError):
        redis.Redis(LOOPBACK, running.redis.port).ping()
    powers = "select rolsuper or rolcreaterole or rolcreatedb from pg_roles where rolname like 'swarmsweep%'"
    assert query(running.db_url, powers) == [(False,), (False,)]


def test_redis_neither_saves_nor_evicts(running):
    settings = redis.Redis.from_url(running.broker_url).config_get()
    assert [settings[name] for name in ("save", "appendonly", "maxmemory-policy")] == ["", "no", "noeviction"]


def test_reader_sees_later_tables_and_writes_nothing(running):
    query(running.db_url, "create table later as select 1 as x; create view later_view as table later")
    assert query(running.reader_url, "table later union all table later_view") == [(1,), (1,)]
    for statement in [
        "insert into later values (2)",
        "update later_view set x = 2",
        "truncate later",
        "drop view later_view",
        "create table mine (x int)",
        "create temporary table mine (x int)",
        "create schema mine",
        "select lo_create(0)",
    ]:
        with pytest.raises(psycopg2.errors.InsufficientPrivilege):
            query(running.reader_url, statement)
    with pytest.raises(psycopg2.OperationalError, match="permission denied"):
        psycopg2.connect(running.reader_url, dbname="postgres")


def test_passwords_stay_in_owner_only_files(unstarted):
    output = CliRunner().invoke(app, ["start", "--dir", str(unstarted.folder)]).output
    processes = str([each.info for each in psutil.process_iter(["cmdline"])])
    passwords = {urlsplit(url).password for url in urls(unstarted)}
    unstarted.stop()
    assert len(passwords) == 4
    assert not any(password in output + processes for password in passwords)
    holders = {
        path.name
        for path in unstarted.folder.rglob("*")
        if path.is_file() and any(password.encode() in path.read_bytes() for password in passwords)
    }
    assert holders == {"services.env", "services.json"}
    assert all(path.stat().st_mode & 0o077 == 0 for path in unstarted.folder.iterdir())


def test_data_ports_and_passwords_survive_a_stop(running):
    before = urls(running)
    query(running.db_url, "create table kept as select 7")
    with closing(psycopg2.connect(running.db_url)):  # a client must not hold up the stop
        assert CliRunner().invoke(app, ["stop", "--dir", str(running.folder)]).stderr.count("stopped") == 2
    assert not any(listeners(server) for server in running.servers)
    assert running.stop() == []
    running.start()
    assert urls(running) == before
    assert query(running.db_url, "table kept") == [(7,)]


@pytest.mark.parametrize("name", ["postgres", "redis"])
def test_start_replaces_a_zombie_and_leaves_the_other_server(running, name):
    server = getattr(running, name)
    server.stop()
    server.start()  # now our child, which stays a zombie while nothing waits for it
    pids = {each.name: each.pid for each in running.servers}
    os.kill(server.pid, signal.SIGKILL)
    assert [each.name for each in Stack(running.folder).start()] == [server.name]
    assert psutil.Process(pids[server.name]).status() == psutil.STATUS_ZOMBIE
    assert [each for each in running.servers if each.pid != pids[each.name]] == [server]
    assert query(running.db_url, "select 1") and redis.Redis.from_url(running.broker_url).ping()


def test_busy_backend_of_a_killed_server_does_not_block_the_start(running):
    endless = "set statement_timeout = '30s'; do $$ begin loop end loop; end $$"
    with ThreadPoolExecutor() as pool:
        busy = pool.submit(query, running.db_url, endless)
        wait_for(lambda: (endless,) in query(running.db_url, "select query from pg_stat_activity"))
        os.kill(running.postgres.pid, signal.SIGKILL)
        assert running.start() == [running.postgres]
        assert isinstance(busy.exception(), psycopg2.Error)


def test_process_that_inherits_a_pid_is_left_alone(running):
    record = json.loads(running.redis.pid_file.path.read_text())
    running.redis.stop()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as stranger:
        running.redis.pid_file.path.write_text(json.dumps(record | {"pid": stranger.pid}))
        assert not running.redis.stop()
        assert stranger.poll() is None
    running.start()


def test_copy_of_a_folder_does_not_own_its_servers(running, tmp_path):
    for name in ("services.json", "postgres.pid", "redis.pid"):
        shutil.copy(running.folder / name, tmp_path)
    assert Stack(tmp_path).stop() == []
    assert running.postgres.pid and running.redis.pid


def test_folder_in_use_on_another_machine_is_refused(running, tmp_path):
    shutil.copy(running.folder / "services.json", tmp_path)
    record = json.loads(running.postgres.pid_file.path.read_text())
    (tmp_path / "postgres.pid").write_text(json.dumps(record | {"host": "node17"}))
    with pytest.raises(SwarmsweepError, match="started on node17"):
        Stack(tmp_path).start()


def test_simultaneous_first_starts_share_one_pair_of_servers(unstarted):
    with ThreadPoolExecutor() as pool:
        started = pool.map(lambda _: len(Stack(unstarted.folder).start()), range(2))
    assert sorted(started) == [0, 2]


def test_every_interface_gives_urls_that_are_not_loopback(unstarted):
    port = free_port("0.0.0.0")
    unstarted.start(host="0.0.0.0", db_port=port)
    assert listeners(unstarted.postgres) == {("0.0.0.0", port)}
    address = ip_address(socket.gethostbyname(urlsplit(unstarted.db_url).hostname))
    assert not address.is_loopback and not address.is_unspecified
    assert query(unstarted.db_url, "select 1") and redis.Redis.from_url(unstarted.broker_url).ping()

    with pytest.raises(SwarmsweepError, match="Stop the services"):
        unstarted.start(host=LOOPBACK)
    unstarted.stop()
    unstarted.start(host=LOOPBACK)
    assert listeners(unstarted.postgres) == {(LOOPBACK, port)}
    assert f"@{LOOPBACK}:{port}/" in unstarted.env_file.read_text()


def test_failed_first_start_leaves_nothing(unstarted, tmp_path):
    db_port = free_port(LOOPBACK)
    with socket.create_server((LOOPBACK, 0)) as taken, pytest.raises(SwarmsweepError, match=r"Redis.*in use"):
        unstarted.start(db_port=db_port, broker_port=taken.getsockname()[1])
    assert list(tmp_path.iterdir()) == []
    socket.create_server((LOOPBACK, db_port)).close()


def test_failed_later_start_quotes_the_log_and_keeps_the_data(running):
    query(running.db_url, "create table spared as select 7")
    before = urls(running)
    running.stop()
    configuration = running.postgres.data / "postgresql.auto.conf"
    configuration.write_text("no_such_setting = 1\n")
    with pytest.raises(SwarmsweepError, match="no_such_setting"):
        running.start(db_port=free_port(LOOPBACK))
    configuration.write_text("")
    running.start()
    assert urls(running) == before
    assert query(running.db_url, "table spared") == [(7,)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"db_port": 70000}, "not 70000"),
        ({"db_port": 20001, "broker_port": 20001}, "share port 20001"),
        ({"host": ""}, "Cannot listen on ''"),
    ],
)
def test_bad_options_are_refused(unstarted, tmp_path, options, message):
    with pytest.raises(SwarmsweepError, match=message):
        unstarted.start(**options)
    assert list(tmp_path.iterdir()) == []


def test_folder_with_other_contents_is_left_as_it_is(tmp_path):
    (tmp_path / "postgres").write_text("notes")
    with pytest.raises(SwarmsweepError, match="in the way"):
        Stack(tmp_path).start()
    with pytest.raises(SwarmsweepError, match="No services"):
        Stack(tmp_path).stop()
    with pytest.raises(SwarmsweepError, match="Cannot use"):
        Stack(tmp_path / "postgres").start()
    (tmp_path / "services.json").write_text("{}")
    with pytest.raises(SwarmsweepError, match="not written by swarmsweep"):
        Stack(tmp_path).start()
    assert sorted(path.read_text() for path in tmp_path.iterdir()) == ["notes", "{}"]


def test_missing_programs_are_named(unstarted, monkeypatch):
    with pytest.raises(SwarmsweepError, match="PostgreSQL 99, which wrote this data"):
        postgres_programs(99)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(SwarmsweepError, match="Redis is not installed"):
        unstarted.start()
