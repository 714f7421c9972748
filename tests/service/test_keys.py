import re
import stat
from datetime import timedelta

import pytest

from app.storage import api_keys, tables
from app.storage.schema import now
from tests.harness import outcome
from tests.service import wire

OPEN_TO_ALL = {"/health", "/health/live", "/console/sign-in"}
READING_SPEAKERS = r"get /speakers(/none(/lock|/status|/phrases/none)?)?|get /erasures/none"
OPENED_BY_SCOPE = {
    "verify": r"post /verify|get /speakers/none/status",
    "enroll": r"post /enroll|get /speakers/none/status",
    "manage": r"post /enroll|\w+ /(speakers|erasures|console)(?!.*/takes).*|delete .*/takes",
    "support": READING_SPEAKERS
    + r"|\w+ .*/lock|get /(admin/(attempts.*|counts|refusals)|console/.*)",
    "label": r"\w+ /admin/attempts/none/label",
    "learn": r"\w+ .*/takes",
    "metrics": r"get /metrics",
}


def operations(server):
    for path, methods in server.admin.get("/openapi.json").json()["paths"].items():
        if path not in OPEN_TO_ALL:
            yield from ((method, re.sub(r"\{\w+\}", "none", path)) for method in methods)


@pytest.mark.parametrize(("key", "code"), [(None, "missing_key"), ("guess", "invalid_key")])
def test_every_route_needs_a_key(sqlite_server, key, code):
    client = sqlite_server.client(key)
    outcomes = {outcome(client.request(*operation)) for operation in operations(sqlite_server)}
    assert outcomes == {(401, code)}


@pytest.mark.parametrize("scope", OPENED_BY_SCOPE)
def test_a_scope_opens_its_own_routes_only(sqlite_server, scope):
    client = sqlite_server.client_with(scope)
    for method, path in operations(sqlite_server):
        response = client.request(method, path)
        allowed = bool(re.fullmatch(OPENED_BY_SCOPE[scope], f"{method} {path}"))
        assert response.status_code < 500, (method, path)
        assert (response.status_code != 403) == allowed, (method, path)


def test_the_key_is_checked_before_the_body_is_read(sqlite_server):
    headers, _ = wire.verify_form("anyone", "alice-9")
    with wire.begun(sqlite_server, "/verify", headers, key="guess") as connection:
        assert outcome(wire.reply(connection)) == (401, "invalid_key")


def test_a_key_is_shown_once_and_stored_as_a_digest(server):
    made = server.admin.post("/admin/keys", json={"name": "shop", "scopes": ["verify"]}).json()
    listed = server.admin.get("/admin/keys")
    assert listed.json()["items"][0]["name"] == "shop"
    stored = [server.deployment.rows(table) for table in (tables.api_keys, tables.audit_events)]
    for key in (made["key"], server.admin_key):
        assert key not in listed.text + server.log + str(stored)


def test_a_revoked_key_fails_at_once_on_another_replica(replicas):
    one, other = replicas
    made = one.admin.post("/admin/keys", json={"scopes": ["manage"]}).json()
    client = other.client(made["key"])
    assert client.get("/speakers").status_code == 200
    assert one.admin.delete(f"/admin/keys/{made['id']}").status_code == 204
    assert outcome(client.get("/speakers")) == (401, "invalid_key")


def test_a_key_expires_and_stays_in_the_list(server):
    def create(life):
        request = {"scopes": ["manage"], "expires_at": (now() + life).isoformat()}
        return server.admin.post("/admin/keys", json=request)

    assert outcome(create(timedelta(hours=-1))) == (422, "invalid_request")
    made = create(timedelta(hours=1)).json()
    client = server.client(made["key"])
    assert client.get("/speakers").status_code == 200
    with server.deployment.transaction() as connection:
        expire = tables.api_keys.update().values(expires_at=now() - timedelta(seconds=1))
        connection.execute(expire.filter_by(id=made["id"]))
        api_keys.forget_expired(connection)
    assert outcome(client.get("/speakers")) == (401, "invalid_key")
    assert server.admin.get("/admin/keys").json()["items"][0]["id"] == made["id"]


def test_an_admin_who_lost_their_key_makes_one_on_the_server(sqlite_server):
    key = sqlite_server.deployment.run("create-key").stdout.strip()
    assert sqlite_server.client(key).get("/admin/keys").status_code == 200


def test_a_sign_in_link_works_once(sqlite_server):
    url, token = sqlite_server.deployment.run("sign-in-link").stdout.strip().split("/#sign-in=")
    assert url == sqlite_server.url
    first, second = (
        sqlite_server.client().post("/console/sign-in", json={"token": token}) for _ in range(2)
    )
    assert sqlite_server.client(first.json()["key"]).get("/admin/keys").status_code == 200
    assert outcome(second) == (401, "invalid_sign_in_link")


def test_the_data_folder_is_private(sqlite_server):
    folder = sqlite_server.deployment.data_dir
    files = [folder / name for name in ("admin.key", "encryption.key", "sayso.db", "sayso.db-wal")]
    assert [stat.S_IMODE(path.stat().st_mode) for path in (folder, *files)] == [0o700] + [0o600] * 4
