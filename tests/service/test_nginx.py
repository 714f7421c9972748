"""The service behind a real nginx, with the shipped configuration."""

import re
import socket
import subprocess
from collections import Counter
from contextlib import contextmanager

import httpx
import pytest
from playwright.sync_api import expect

from app.routes.forms import MAX_UPLOAD_BYTES
from tests.console.browser import CHROMIUM, open_chromium
from tests.harness import EXAMPLES, PATIENCE_SECONDS, ROOT, eventually, outcome
from tests.service.programs import program

SHIPPED = (ROOT / "deploy/nginx.conf").read_text()
# Before 1.29.7 nginx sent this header by default, and other proxies still do.
CLOSING = SHIPPED.replace("location / {", "location / { proxy_set_header Connection close;")
PREFIXED = SHIPPED.replace("location / {", "location /voice/ { rewrite ^/voice(.*) $1 break;")
TEMPORARY_FOLDERS = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


@contextmanager
def nginx(site, server, folder):
    """Only the addresses differ from `site`: all are on the loopback, with no name server."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    for shipped, local in {
        "listen 8000": f"listen 127.0.0.1:{port}",
        r"resolver .*;": "",
        r"\$replicas api": "$replicas 127.0.0.1",
        r"\$replicas:8000": f"$replicas:{httpx.URL(server.url).port}",
    }.items():
        site, count = re.subn(shipped, local, site)
        assert count == 1
    temporary = "".join(f"{name}_temp_path {folder / name};" for name in TEMPORARY_FOLDERS)
    configuration = folder / "nginx.conf"
    configuration.write_text(
        f"daemon off; user root; pid {folder / 'pid'}; events {{}} http {{ {temporary} {site} }}"
    )
    with subprocess.Popen([program("nginx"), "-e", "stderr", "-c", configuration]) as process:
        try:
            eventually(lambda: (folder / "pid").exists() or process.poll() is not None)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


@pytest.mark.parametrize("site", [SHIPPED, CLOSING], ids=["shipped", "closing"])
def test_every_early_refusal_gets_through(lenient, tmp_path, site):
    with (
        nginx(site, lenient, tmp_path) as url,
        httpx.Client(base_url=url, trust_env=False, timeout=PATIENCE_SECONDS) as client,
    ):

        def statuses(size, key, times):
            upload = {"content": bytes(size), "headers": {"Authorization": f"Bearer {key}"}}
            return Counter(client.post("/verify", **upload).status_code for _ in range(times))

        assert statuses(2**21, "guess", 80) == {401: 80}
        assert statuses(MAX_UPLOAD_BYTES + 1, lenient.admin_key, 10) == {413: 10}
        client.headers = lenient.admin.headers
        assert outcome(lenient.verify("alice", "alice-5", client=client)) == ("accept", None)


@pytest.mark.skipif(CHROMIUM is None, reason="no Chromium on PATH")
def test_the_docs_call_the_service_under_a_path_prefix(lenient, tmp_path):
    with (
        nginx(PREFIXED, lenient, tmp_path) as url,
        open_chromium(EXAMPLES / "alice-5.wav") as browser,
    ):
        page, requested = browser.new_page(), []
        page.on("request", lambda request: requested.append(request.url))
        page.goto(f"{url}/voice/docs#/Operations/check_readiness")
        page.get_by_role("button", name="Try it out").click()
        page.get_by_role("button", name="Execute").click()
        expect(page.locator(".live-responses-table")).to_contain_text("model_version")
    assert [each for each in requested if not each.startswith((f"{url}/voice/", "data:"))] == []
