"""Overload, outages, shutdown, metrics and logs."""

from functools import partial

import httpx
import pytest

from tests.harness import at_once, eventually, outcome
from tests.service import wire
from tests.service.scraping import samples

ACCEPTED = ("accept", None)


def test_overload_is_refused_at_once_and_a_stalled_upload_is_timed_out(sqlite_deployment):
    server = sqlite_deployment.start(threads=1, queue_size=0, upload_seconds=3, admin_key="k" * 32)
    server.enroll("ann")
    headers, body = wire.verify_form("ann", "alice-9")
    with (
        wire.admitted(server, "/verify", headers) as finishing,
        wire.admitted(server, "/verify", headers) as late,
        wire.admitted(server, "/verify", headers) as stalled,
    ):
        with sqlite_deployment.transaction():  # keeps the attempt in its place
            finishing.sendall(body)
            eventually(lambda: samples(server)["sayso_queue_length", "recordings"] == 1)
            late.sendall(body)
            with wire.begun(server, "/verify", headers) as unread:
                refused = [wire.reply(late), wire.reply(unread)]
        for response in refused:
            assert outcome(response) == (503, "overloaded")
            assert response.headers["Retry-After"] == "1"
        assert outcome(wire.reply(finishing)) == ACCEPTED
        assert outcome(wire.reply(stalled)) == (408, "upload_too_slow")
    assert outcome(server.verify("ann", "alice-6")) == ACCEPTED
    assert samples(server)["sayso_queue_length", "recordings"] == 0
    assert samples(server)["sayso_errors_total", "overloaded"] == 2


def test_an_outage_gives_503_and_ends_by_itself(deploy):
    with deploy("postgresql") as deployment:
        server = deployment.start(admin_key="a key that needs no database")
        server.enroll("ann")
        assert outcome(server.verify("ann", "alice-9")) == ACCEPTED  # so it is in the cache
        with deployment.outage():
            during = [server.verify("ann", "alice-6"), server.enroll("bob")]
            for response in [*during, server.admin.get("/health")]:
                assert outcome(response) == (503, "database_unavailable")
                assert response.headers["Retry-After"]
            assert server.admin.get("/health/live").status_code == 200
        assert outcome(server.verify("ann", "alice-6")) == ACCEPTED


def test_a_locked_sqlite_file_gives_503(sqlite_server, speaker_id):
    sqlite_server.enroll(speaker_id)
    with sqlite_server.deployment.transaction():
        assert outcome(sqlite_server.verify(speaker_id, "alice-9")) == (503, "database_unavailable")
    assert outcome(sqlite_server.verify(speaker_id, "alice-9")) == ACCEPTED


def refuses_connections(server):
    try:
        server.client().get("/health/live", timeout=1)
    except httpx.TransportError:
        return True
    return False


def assert_sigterm_finishes_a_request(server):
    server.enroll("leaving")
    headers, body = wire.verify_form("leaving", "alice-9")
    with wire.admitted(server, "/verify", headers) as connection:
        server.process.terminate()
        eventually(lambda: refuses_connections(server))
        connection.sendall(body)
        assert outcome(wire.reply(connection)) == ACCEPTED
    assert server.process.wait(60) == 0
    assert "Traceback" not in server.log
    assert not list(server.deployment.temporary_dir.iterdir())


def test_sigterm_finishes_the_requests_in_flight(sqlite_deployment):
    assert_sigterm_finishes_a_request(sqlite_deployment.start())


def test_two_workers_share_their_metrics_and_stop_together(sqlite_deployment):
    server = sqlite_deployment.start(workers=2, lockout_failures=0)
    server.enroll("ann")

    def requests():
        return [line for line in server.log_lines if line.get("route") == "/verify"]

    sent = 0
    while len({line["process"] for line in requests()}) < 2:
        at_once([partial(server.verify, "ann", "bob-4", headers={"Connection": "close"})] * 4)
        sent += 4
    eventually(lambda: len(requests()) == sent)
    counts = samples(server)
    assert counts["sayso_requests_total", "/verify", "200", "POST"] == sent
    assert counts["sayso_verifications_total", "fusion", "nnsc", "reject", "voice_mismatch"] == sent
    assert_sigterm_finishes_a_request(server)


def test_replicas_that_start_together_both_serve(replicas):
    assert [server.admin.get("/health").status_code for server in replicas] == [200, 200]
    assert not [
        line for server in replicas for line in server.log_lines if line["level"] == "ERROR"
    ]


@pytest.mark.parametrize(("offered", "is_kept"), [("login-17", True), ('"} {"forged', False)])
def test_a_request_id_ties_the_reply_to_the_log(sqlite_server, speaker_id, offered, is_kept):
    response = sqlite_server.admin.get(f"/speakers/{speaker_id}", headers={"X-Request-ID": offered})
    request_id = response.headers["X-Request-ID"]
    assert (request_id == offered) == is_kept
    assert response.headers["Content-Type"] == "application/problem+json"
    assert response.json()["request_id"] == request_id
    (line,) = eventually(
        lambda: [line for line in sqlite_server.log_lines if line.get("request_id") == request_id]
    )
    assert (line["route"], line["code"]) == ("/speakers/{speaker_id}", "not_enrolled")
    assert len(sqlite_server.log_lines) == len(sqlite_server.log.splitlines())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"false_accept_rate": "lots"}, "SAYSO_FALSE_ACCEPT_RATE"),
        ({"false_accept_rate": 1e-9}, "supports false-accept rates of"),
        ({"database_url": "mysql://user:hunter2@host/db"}, "SAYSO_DATABASE_URL must be"),
        ({"models": "no-such-folder"}, "sayso train"),
    ],
)
def test_a_bad_setting_stops_the_start_with_its_remedy(sqlite_deployment, settings, message):
    started = sqlite_deployment.run("serve", "--port", 0, **settings)
    assert started.returncode == 2
    assert message in started.stderr
    assert "Traceback" not in started.stderr
    assert "hunter2" not in started.stderr
    assert '"listening"' not in started.stderr
