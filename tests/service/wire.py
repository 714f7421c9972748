"""Requests that are sent piece by piece, as no HTTP client would."""

import socket
from contextlib import contextmanager
from http.client import HTTPResponse

import httpx

from tests.harness import PATIENCE_SECONDS, audio_bytes


def verify_form(speaker_id, audio):
    """The headers and the body."""
    files = {"file": ("probe.wav", audio_bytes(audio))}
    request = httpx.Request("POST", "/", data={"speaker_id": speaker_id}, files=files)
    return dict(request.headers), request.read()


@contextmanager
def begun(server, path, headers, key=None):
    """A connection on which only the headers of a POST have been sent."""
    url = httpx.URL(server.url)
    headers = {"host": url.host, "authorization": f"Bearer {key or server.admin_key}", **headers}
    lines = [f"POST {path} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items())]
    with socket.create_connection((url.host, url.port), PATIENCE_SECONDS) as connection:
        connection.sendall("\r\n".join([*lines, "", ""]).encode())
        yield connection


@contextmanager
def admitted(server, path, headers):
    """The same, once the server has begun to wait for the body."""
    with begun(server, path, {**headers, "expect": "100-continue"}) as connection:
        assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        yield connection


def reply(connection):
    with HTTPResponse(connection) as response:
        response.begin()
        return httpx.Response(
            response.status, headers=response.getheaders(), content=response.read()
        )
