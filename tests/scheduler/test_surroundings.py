"""Servers as they are found in the wild: pooled, encrypted, restricted, slow, away, restored or unsupported."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
import psycopg2
import pytest
import redis
import sqlalchemy as sa
from faults import finish
from harness import administer, study, wait_for
from hypothesis import given
from hypothesis import strategies as st
from slow_link import slow_link

import swarmsweep
from swarmsweep.core.errors import SwarmsweepError
from swarmsweep.dashboard.app import create_app
from swarmsweep.db.address import Address
from swarmsweep.db.backlog import platform_id
from swarmsweep.db.query import query
from swarmsweep.db.schema import open_database
from swarmsweep.scheduler.broker import Broker
from swarmsweep.scheduler.broker_address import BrokerAddress

pytestmark = pytest.mark.usefixtures("real_processes")


def changed(url, **parts):
    return sa.make_url(url).set(**parts).render_as_string(hide_password=False)


@contextmanager
def listening(command):
    """Start `command(port)`, and give the port once it answers."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    def answers():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with subprocess.Popen(list(map(str, command(port)))) as server:
        try:
            wait_for(answers, 20)
            yield port
        finally:
            server.kill()


@pytest.fixture
def pooled(cluster):
    """The cluster, with its database behind PgBouncer in transaction mode."""
    program, url = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin"), sa.make_url(cluster.db)
    assert program, "PgBouncer is missing: `make test` installs it"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        Path(folder, "users").write_text(f'"{url.username}" "{url.password}"\n')

        def command(port):
            Path(folder, "ini").write_text(
                f"[databases]\n* = host={url.host} port={url.port}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n"
                f"listen_port = {port}\nunix_socket_dir =\nauth_type = scram-sha-256\nauth_file = {folder}/users\n"
                "pool_mode = transaction\ndefault_pool_size = 2\n"
            )
            return [program, "--quiet", *["--user", "nobody"] * (os.geteuid() == 0), f"{folder}/ini"]

        with listening(command) as port:
            cluster.set(db=changed(cluster.db, port=port))
            yield cluster, changed(cluster.db, port=port)


def test_through_pgbouncer_no_setting_sticks_to_a_connection(pooled):
    cluster, url = pooled
    cluster.ok("submit", cluster.write(study()))
    assert create_app(url, "token").test_client().get("/?token=token", follow_redirects=True).status_code == 200
    with closing(swarmsweep.connect(url)) as reader, pytest.raises(psycopg2.Error, match="read-only"):
        reader.cursor().execute("DELETE FROM run")
    with closing(psycopg2.connect(url)) as other, other.cursor() as cursor:
        cursor.execute("SELECT name FROM pg_settings WHERE source = 'session' AND name !~ 'application_name|encoding'")
        assert cursor.fetchall() == []
    cluster.worker(slots=2)
    cluster.ok("run", "study.toml")
    cluster.ok("export", "s")
    cluster.ok("transfer", "s", "--to", "copy.db")
    cluster.assert_undisturbed()


@pytest.fixture(scope="module")
def encrypted(tmp_path_factory):
    """A Redis with a self-signed certificate for 127.0.0.1, and a user who may touch only our keys."""
    folder = tmp_path_factory.mktemp("tls")
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    files = ["-keyout", key, "-out", certificate]
    subprocess.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *subject, *files], check=True)
    (folder / "users").write_text(
        "user default off\nuser ours on >p/w ~swarmsweep.* +@all\nuser other on >pw ~x* +@all"
    )
    options = ["--tls-cert-file", certificate, "--tls-key-file", key, "--tls-auth-clients", "no", "--port", 0]
    options += ["--aclfile", folder / "users", "--bind", "127.0.0.1", "--save", "", "--dir", folder]
    with listening(lambda port: ["redis-server", "--tls-port", port, *options]) as port:
        yield port, certificate


def test_a_broker_with_tls_an_acl_and_options_in_its_url_serves_a_study(cluster, encrypted):
    port, certificate = encrypted
    options = f"username=ours&password=p%2Fw&db=3&socket_timeout=20&ssl_ca_certs={certificate}"
    cluster.set(broker=f"rediss://127.0.0.1:{port}?{options}")
    cluster.worker()
    cluster.ok("run", cluster.write(study()))
    cluster.assert_undisturbed()


@pytest.mark.parametrize(("host", "trusted"), [("127.0.0.1", False), ("localhost", True)])
def test_celery_too_verifies_the_certificate_and_its_name(encrypted, host, trusted):
    port, certificate = encrypted
    broker = Broker(f"rediss://ours:p%2Fw@{host}:{port}/0" + f"?ssl_ca_certs={certificate}" * trusted)
    for step in (broker.check, lambda: broker.queue("q").publish([["run"]], 1)):
        with pytest.raises(SwarmsweepError, match="certificate"):
            step()


def test_a_broker_that_cannot_serve_is_named_before_anything_is_stored(cluster, encrypted):
    port, certificate = encrypted
    url = f"rediss://other:pw@127.0.0.1:{port}/0?ssl_ca_certs={certificate}"
    assert "needs the keys swarmsweep.*" in cluster.refused("run", "quickstart", "--broker", url)
    assert "unknown option" in cluster.refused("run", "quickstart", "--broker", f"{url}&colour=red")
    assert cluster.one("SELECT count(*) FROM study") == 0


SLIPS = st.sampled_from(["?", "&", ";", "/", " ", ",", "#", "?a=b?", "?sslmode=require;", "?db=0,"])


@given(
    st.sampled_from(["", ":1", ":1/", ":1/0"]),
    SLIPS,
    st.sampled_from(["password=", "PASSWORD=", "pwd=", "password%3D"]),
)
def test_no_slip_in_a_url_shows_its_password(place, slip, key):
    for scheme, read in (("postgresql://u@", Address.parse), ("redis://", BrokerAddress.parse), ("", Address.parse)):
        try:
            address = read(f"{scheme}127.0.0.1{place}{slip}{key}hunter2")
        except SwarmsweepError as error:
            assert "hunter2" not in str(error)
        else:
            assert slip + key == "?password=" or "hunter2" not in str(address.url)
            assert "hunter2" not in address.label


@pytest.mark.parametrize(
    "arguments",
    [
        ["status", "--db", "postgresql://u@127.0.0.1:1/db&password=hunter2"],
        ["status", "--db", "postgresql://u@127.0.0.1:1/db?password=a&hunter2=b"],
        ["status", "postgresql://u:hunter2@127.0.0.1:1/db"],
        ["worker", "redis://:hunter2@127.0.0.1:1"],
        ["status", "--bd=postgresql://u:hunter2@127.0.0.1:1/db"],
    ],
)
def test_nor_does_a_url_in_the_wrong_place(laptop, arguments):
    assert "hunter2" not in laptop.refused(*arguments)
    with pytest.raises(SwarmsweepError) as raised:
        swarmsweep.results(arguments[-1], db=laptop.db)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    "call",
    [
        "pg_terminate_backend({})",
        '"pg_catalog".PG_CANCEL_BACKEND /**/ ({})',
        'U&"pg_terminate\\005fbackend"({})',
        "({}).pg_terminate_backend",
        "query_to_xml('SELECT pg_term' || 'inate_backend({})', true, true, '')",
        "pg_advisory_lock({})",
    ],
)
def test_the_dashboards_sql_cannot_reach_another_connection(swept_postgres, call):
    browser = create_app(swept_postgres.db, "token").test_client()
    browser.get("/?token=token")
    with closing(psycopg2.connect(swept_postgres.db)) as other:
        page = browser.get("/sql", query_string={"q": f"SELECT {call.format(other.info.backend_pid)}"}).text
        other.cursor().execute("SELECT 1")
    assert "could affect other connections" in page
    with query(swept_postgres.database, "SELECT avg(e_g) FROM results ORDER BY random()", guest=True) as answer:
        assert len(list(answer.rows)) == 1


@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_a_database_in_another_encoding_is_named(laptop, servers, encoding):
    name = f"test_{uuid.uuid4().hex}"
    administer(servers, f"CREATE DATABASE {name} OWNER swarmsweep ENCODING {encoding} LOCALE 'C' TEMPLATE template0")
    message = laptop.refused("status", "--db", changed(servers.db_url, database=name))
    assert f"encoding is {encoding}, and must be UTF8" in message


def test_a_postgres_that_is_too_old_is_named(cluster, monkeypatch):
    monkeypatch.setattr("swarmsweep.db.postgres.MIN_VERSION", 99)
    with pytest.raises(SwarmsweepError, match=r"is PostgreSQL \d+, and swarmsweep needs 99"):
        open_database(cluster.db)


def test_a_restored_copy_has_a_queue_of_its_own(cluster, servers):
    cluster.ok("submit", cluster.write(study()))
    name = f"test_{uuid.uuid4().hex}"
    administer(servers, f"CREATE DATABASE {name} OWNER swarmsweep TEMPLATE {sa.make_url(cluster.db).database}")
    with cluster.database.read() as session:
        original = Broker(servers.broker_url).queue(platform_id(session))
    messages = original.lengths()
    cluster.ok("worker", "--db", changed(cluster.db, database=name), "--exit-when-idle", "--idle-seconds", 0)
    assert original.lengths() == messages
    assert sum(messages) > 0


def test_a_worker_and_a_run_wait_for_servers_that_are_away_at_their_start(cluster, servers):
    servers.postgres.stop()
    started = [cluster.worker(), cluster.start("run", cluster.write(study()))]
    wait_for(lambda: all(each.poll() or "Waiting for it" in each.log.read_text() for each in started))
    servers.postgres.start()
    assert (started[1].wait(), started[0].poll()) == (0, None)


@pytest.mark.parametrize(
    ("option", "parts"),
    [("db", {"password": "wrong"}), ("db", {"database": "none"}), ("broker", {"password": "wrong"})],
)
def test_but_not_for_a_setting_that_is_plainly_wrong(cluster, option, parts):
    url = changed(cluster.environment[f"SWARMSWEEP_{option.upper()}"], **parts)
    message = cluster.refused("worker", f"--{option}", url)
    assert ("Cannot use" in message, "Waiting" in message) == (True, False)


SHORT_STALLS = """from swarmsweep.db import connection
connection.STALLED_WRITE_SECONDS = 1
connection.Database.write.__wrapped__.__defaults__ = (1,)"""


def test_a_slow_link_is_not_a_frozen_client(cluster, servers):
    """The limits are a fifteenth of the real ones, and the link ten times as fast as 100 kB a second."""
    cluster.patch_python(SHORT_STALLS)
    cluster.set(lease_seconds=3)
    np.savetxt(cluster.folder / "big.csv", np.random.default_rng(0).random((20_000, 25)), "%.3f", ",")
    cluster.worker()
    wait_for(lambda: cluster.one("SELECT count(*) FROM worker"))
    with slow_link(cluster.db, 1_000_000) as url:
        cluster.ok("submit", cluster.write(study(datasets='[{ path = "big.csv", target = -1 }]')), "--db", url)
    finish(cluster)


def test_a_client_that_froze_in_a_copy_is_still_ended(cluster):
    class Frozen:
        def read(self, _):
            wait_for(lambda: not cluster.sql("SELECT 1 FROM pg_stat_progress_copy"), 30)
            return b""

    cluster.patch_python(SHORT_STALLS)
    cluster.set(lease_seconds=3)
    cluster.worker()
    wait_for(lambda: cluster.one("SELECT count(*) FROM worker"))
    with closing(psycopg2.connect(cluster.db, application_name="swarmsweep")) as client:
        with pytest.raises(psycopg2.Error) as raised:
            client.cursor().copy_expert("COPY measure FROM STDIN", Frozen())
        assert "waited in vain" not in str(raised.value)


def test_publishing_through_a_slow_link_keeps_renewing_its_lease(cluster, servers):
    leases = set()
    assert cluster.count("pending") == 0
    with slow_link(servers.broker_url, 1_000_000) as url:
        submit = cluster.start("submit", cluster.write(study(seeds=60_000)), "--broker", url)
        wait_for(lambda: leases.update(cluster.sql("SELECT publishing_until FROM study")) or submit.poll() is not None)
    assert (submit.returncode, "Cannot use" in submit.log.read_text()) == (0, False)
    assert len(leases) > 5
    with cluster.database.read() as session:
        key = Broker(servers.broker_url).queue(platform_id(session)).key
    client = redis.Redis.from_url(servers.broker_url)
    client.delete(*client.keys(f"{key}*"))
