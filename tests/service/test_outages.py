"""A database that cannot do its work gives a quick 503, and health that says why."""

import resource
import threading
import time
from contextlib import closing, suppress
from functools import partial
from urllib.parse import quote

import psycopg
import pytest
from sqlalchemy import make_url, text

from app.errors import UnavailableError
from app.storage import evaluations
from app.storage.database import Database
from scripts import kill_under_load
from tests.evaluation.corpora import ask, spoken_corpus, wait_for
from tests.harness import at_once, eventually, outcome, temporary_deployment
from tests.postgresql import free_port, own_cluster, pooler

ACCEPTED = ("accept", None)
UNAVAILABLE = (503, "database_unavailable")
SECONDS = 25  # twice the longest wait, for a busy machine


@pytest.fixture(scope="module")
def cluster(postgres_url):
    with own_cluster() as cluster:
        yield cluster


@pytest.fixture(scope="module")
def served(cluster):
    with temporary_deployment(cluster.url) as deployment:
        yield deployment.start(admin_key="a key that needs no database")


def assert_refused(server, calls, why):
    started = time.monotonic()
    replies = at_once([*calls, partial(server.admin.get, "/health")])
    assert time.monotonic() - started < SECONDS
    assert {outcome(reply) for reply in replies} == {UNAVAILABLE}
    assert why in replies[-1].json()["detail"]
    assert server.admin.get("/health/live").status_code == 200


def assert_recovers(server, speaker_id):
    eventually(lambda: server.admin.get("/health").is_success)
    assert outcome(server.verify(speaker_id, "alice-9")) == ACCEPTED


def test_a_frozen_postgresql_holds_up_no_request(cluster, served, speaker_id):
    served.enroll(speaker_id).raise_for_status()
    with cluster.frozen():
        assert_refused(
            served, [partial(served.verify, speaker_id, "alice-9")] * 20, "not answering"
        )
    assert_recovers(served, speaker_id)


def test_a_full_pooler_holds_up_no_request(served):
    with (
        pooler(served.deployment.database_url, size=1) as url,
        closing(Database(url)) as database,
    ):
        with psycopg.connect(url) as holder:
            holder.execute("SELECT 1")
            started = time.monotonic()
            with pytest.raises(UnavailableError, match="not answering"), database.read():
                pass
            assert time.monotonic() - started < SECONDS

        def answers():
            with suppress(UnavailableError), database.read() as connection:
                return connection.scalar(text("SELECT 1"))

        assert eventually(answers) == 1


def test_a_read_only_postgresql_says_so(cluster, served, speaker_id):
    def set_read_only(value):
        with psycopg.connect(cluster.url, autocommit=True) as connection:
            connection.execute(f"ALTER SYSTEM SET default_transaction_read_only = {value}")
            connection.execute("SELECT pg_reload_conf()")

    served.enroll(speaker_id).raise_for_status()
    set_read_only("on")
    try:
        eventually(lambda: served.admin.get("/health").is_error)
        calls = [partial(served.verify, speaker_id, "alice-9"), partial(served.enroll, "another")]
        assert_refused(served, calls, "read-only")
    finally:
        set_read_only("off")
    assert_recovers(served, speaker_id)


def test_postgresql_with_room_only_for_small_rows_says_that_it_is_full(served, speaker_id):
    """Filling a real disk needs a mount, so triggers raise the error that it would."""
    full = """
        CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN RAISE disk_full; END';
        CREATE TRIGGER no_room BEFORE INSERT ON takes FOR EACH ROW EXECUTE FUNCTION no_room();
        CREATE TRIGGER no_room BEFORE UPDATE ON processes FOR EACH ROW
            WHEN (length(NEW.padding) > 8192) EXECUTE FUNCTION no_room()
    """
    served.enroll(speaker_id).raise_for_status()
    with psycopg.connect(served.deployment.database_url, autocommit=True) as connection:
        connection.execute(full)
        try:
            assert outcome(served.enroll("another")) == UNAVAILABLE
            assert_refused(served, [], "disk is full")
        finally:
            connection.execute("DROP FUNCTION no_room CASCADE")
    assert_recovers(served, speaker_id)


def test_sqlite_that_cannot_grow_says_that_it_is_full(sqlite_deployment):
    server = sqlite_deployment.start()
    server.enroll("ann").raise_for_status()
    unlimited = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (100_000, unlimited[1]))
    assert outcome(server.enroll("ben")) == UNAVAILABLE
    assert_refused(server, [], "disk is full")
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, unlimited)
    assert_recovers(server, "ann")


@pytest.mark.parametrize("checkpoint", [Database.checkpoint, Database.scrub])
def test_sqlite_never_checkpoints_beside_a_write(tmp_path, checkpoint):
    """Before 3.51.3, that can lose commits."""
    file = tmp_path / "sayso.db"
    with closing(Database.in_file(file)) as one, closing(Database.in_file(file)) as other:
        with one.write() as connection:
            connection.execute(text("CREATE TABLE only_in_the_log (value)"))
        checkpointing = threading.Thread(target=checkpoint, args=[other])
        with one.write():
            checkpointing.start()
            checkpointing.join(0.5)
            assert file.stat().st_size == 4096  # the header's page alone
        checkpointing.join()
        assert file.stat().st_size == 8192


def url_forms(cluster):
    socket, port, dead = quote(str(cluster.folder), safe=""), cluster.port, free_port()
    return [
        f"postgresql://postgres@127.0.0.1:{port}",
        f"postgres://postgres:a/b+c%40=@127.0.0.1:{port}/",
        f"postgresql+psycopg://postgres@127.0.0.1:{port}/postgres?sslmode=disable",
        f"postgresql://postgres@127.0.0.1:{dead},127.0.0.1:{port}/postgres",
        f"postgresql://postgres@{socket}:{port}/postgres",
        f"postgresql:///postgres?user=postgres&host={cluster.folder}&port={port}",
        f"host={cluster.folder}/nothing,127.0.0.1 port={port} user=postgres",
    ]


def test_each_of_libpqs_forms_reaches_the_database_and_names_it_for_the_job_queue(cluster):
    for form in url_forms(cluster):
        with closing(Database(form)) as database, database.read() as connection:
            queue_url = evaluations.queue_url(connection)
        assert make_url(queue_url).database == "postgres"
        assert make_url(queue_url).password == ("a/b+c@=" if "a/b" in form else None)


def test_evaluations_run_with_several_hosts_and_no_name(cluster):
    hosts = f"127.0.0.1:{free_port()},{quote(str(cluster.folder), safe='')}:{cluster.port}"
    with temporary_deployment(cluster.url) as deployment:
        server = deployment.start(database_url=f"postgresql://postgres@{hosts}")
        ended = wait_for(server, ask(server, spoken_corpus(), grid="clean").json())
        assert ended["status"] == "done"


def test_nothing_acknowledged_is_lost_when_the_server_or_postgresql_is_killed(cluster):
    with temporary_deployment(cluster.url) as deployment:
        ledger = kill_under_load.run(deployment, cluster, kills=2)
    assert ledger.kills == {"server": 1, "database": 1}
