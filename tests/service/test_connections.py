"""Clients that connect and then send nothing, too little or too much."""

import resource
import socket
import time
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path

import httpx
import pytest

from app.routes.forms import MAX_UPLOAD_BYTES
from app.routes.protocol import SECONDS_ALLOWED, Phase
from app.routes.work_queue import STALLED_SECONDS
from app.server import _listen
from tests.harness import audio_bytes, eventually, outcome
from tests.service import wire

ACCEPTED = ("accept", None)
HALF_A_HEADER = b"GET /health HTTP/1.1\r\nHost: sayso\r\nPadding: "
STALLED_SIGN_IN = b"POST /console/sign-in HTTP/1.1\r\nHost: sayso\r\nContent-Length: 99\r\n\r\n{"
MAX_FILES = 128


def connect(server, sent=b""):
    url = httpx.URL(server.url)
    connection = socket.create_connection((url.host, url.port), timeout=60)
    connection.sendall(sent)
    return connection


def is_cut_off(connection, drip=b"x"):
    try:
        connection.sendall(drip)
    except ConnectionError:
        return True
    return False


def test_a_request_that_never_comes_is_timed_out_and_an_idle_client_is_kept(lenient):
    request = HALF_A_HEADER + b"x\r\n\r\n"
    with (
        connect(lenient, request) as idle,
        connect(lenient, request) as used,
        connect(lenient) as silent,
        connect(lenient, HALF_A_HEADER) as dripping,
    ):
        assert [wire.reply(each).status_code for each in (idle, used)] == [200, 200]
        started = time.monotonic()
        used.sendall(HALF_A_HEADER)
        eventually(lambda: is_cut_off(dripping))
        assert [silent.recv(1), used.recv(1)] == [b"", b""]
        assert time.monotonic() - started < SECONDS_ALLOWED[Phase.IDLE] / 2
        idle.sendall(request)
        assert wire.reply(idle).status_code == 200


@pytest.fixture(scope="module")
def short_of_files(deploy):
    with deploy("sqlite") as deployment:
        server = deployment.start(replay_check=False)
        server.enroll("alice").raise_for_status()
        resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (MAX_FILES, MAX_FILES))
        yield server


@pytest.mark.parametrize("sent", [b"", HALF_A_HEADER, STALLED_SIGN_IN], ids=["", "head", "body"])
def test_more_connections_than_file_descriptors_keep_no_login_out(short_of_files, sent):
    server = short_of_files
    with ExitStack() as connections:
        for _ in range(3 * MAX_FILES):
            connections.enter_context(connect(server, sent))
        assert (
            outcome(server.verify("alice", "alice-5", client=server.client(server.admin_key)))
            == ACCEPTED
        )
        assert len(list(Path(f"/proc/{server.process.pid}/fd").iterdir())) < MAX_FILES
    assert "Traceback" not in server.log


def test_stalled_uploads_keep_no_login_out(lenient):
    headers, body = wire.verify_form("alice", "alice-5")
    with ExitStack() as connections:
        stalled = [
            connections.enter_context(wire.admitted(lenient, "/verify", headers))
            for _ in range(120)
        ]
        assert outcome(lenient.verify("alice", "alice-5")) == ACCEPTED
        assert outcome(wire.reply(stalled[0])) == (
            408,
            "upload_too_slow",
        )  # dropped for a newer one
        stalled[-1].sendall(body)
        assert outcome(wire.reply(stalled[-1])) == ACCEPTED


def test_large_uploads_keep_each_other_out_until_they_stall_but_never_a_login(lenient):
    headers, body = wire.verify_form("alice", bytes(MAX_UPLOAD_BYTES - 2**17))
    with (
        wire.admitted(lenient, "/verify", headers) as first,
        wire.admitted(lenient, "/verify", headers) as second,
    ):
        for connection in (first, second):
            connection.sendall(body[:-100])
        with wire.begun(lenient, "/verify", headers) as third:
            assert outcome(wire.reply(third)) == (503, "overloaded")
        assert outcome(lenient.verify("alice", "alice-5")) == ACCEPTED
        time.sleep(STALLED_SECONDS + 1)
        with wire.admitted(lenient, "/verify", headers):
            assert outcome(wire.reply(first)) == (408, "upload_too_slow")


@pytest.mark.parametrize("connection_header", ["close", "keep-alive"])
def test_an_early_refusal_reaches_a_client_that_sends_all_before_it_reads(
    lenient, connection_header
):
    url = httpx.URL(lenient.url)
    with closing(HTTPConnection(url.host, url.port)) as client:
        body = audio_bytes("alice-5") * 400
        client.request("POST", "/verify", body, {"Connection": connection_header})
        assert client.getresponse().status == 401


def test_nonsense_after_an_early_refusal_only_ends_the_connection(lenient):
    with wire.begun(lenient, "/verify", {"transfer-encoding": "chunked"}, "guess") as connection:
        assert outcome(wire.reply(connection)) == (401, "invalid_key")
        connection.sendall(b"no chunk\r\n")
        assert connection.recv(1) == b""
    assert "Traceback" not in lenient.log


@pytest.mark.skipif(not socket.has_dualstack_ipv6(), reason="no IPv6")
def test_listening_on_every_ipv6_address_includes_ipv4():
    with _listen("::", 0) as listener:
        for host in ("127.0.0.1", "::1"):
            with socket.create_connection((host, listener.getsockname()[1])) as client:
                accepted, (_, port, *_) = listener.accept()
                accepted.close()
                assert port == client.getsockname()[1]
