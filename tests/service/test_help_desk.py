"""What a key with the scope `support` finds and does, and the admin's counts."""

from datetime import UTC, datetime, timedelta
from functools import partial

import pytest

from app.storage import refusals, speakers, tables
from app.storage.schema import new_id
from tests.harness import outcome
from tests.service.sounds import SILENCE


@pytest.fixture
def desk(server):
    return server.client_with("support")


def items(client, path, **params):
    return client.get(path, params=params).raise_for_status().json()["items"]


def test_an_attempt_names_the_key_that_made_it(server, alice, desk):
    key = server.admin.post("/admin/keys", json={"name": "shop", "scopes": ["verify"]}).json()
    made = server.verify(alice, "alice-9", client=server.client(key["key"])).json()["attempt_id"]
    attempt = desk.get(f"/admin/attempts/{made}").json()
    assert (attempt["key_id"], attempt.pop("key_name")) == (key["id"], "shop")
    assert items(desk, "/admin/attempts", key_id=key["id"]) == [attempt]
    assert outcome(desk.get("/admin/attempts/none")) == (404, "unknown_attempt")


def test_a_suspension_lasts_until_it_is_lifted_and_both_are_audited(server, alice, desk):
    lock, back_end = f"/speakers/{alice}/lock", server.client_with("verify")
    assert desk.put(lock, json={"reason": "Stolen telephone."}).json()["locked"]
    assert outcome(server.verify(alice, "alice-9")) == (403, "suspended")
    status = {"speaker_id": alice, "phrases": ["default"], "locked_until": None, "suspended": True}
    assert back_end.get(f"/speakers/{alice}/status").json() == status
    server.enroll(alice, replace=True).raise_for_status()
    assert outcome(server.verify(alice, "alice-9")) == (403, "suspended")

    lifted = desk.delete(lock, params={"reason": "Found again."})
    assert outcome(server.verify(alice, "alice-9")) == ("accept", None)
    (event,) = items(server.admin, "/admin/audit", request_id=lifted.headers["X-Request-ID"])
    by_desk = items(server.admin, "/admin/audit", actor=event["actor"])
    assert [(each["action"], each["detail"]) for each in by_desk] == [
        ("unlock", "Found again."),
        ("suspend", "Stolen telephone."),
    ]


def test_those_who_are_locked_are_listed(server, speaker_id, desk):
    moment = datetime.now(UTC)
    states = {
        "a lock": {"failures": 10, "failed_at": moment - timedelta(minutes=5)},
        "b suspended": {"suspended_at": moment},
        "c lock that ran out": {"failures": 6, "failed_at": moment - timedelta(minutes=5)},
        "d few failures": {"failures": 4, "failed_at": moment},
        "e untried": {"failures": 0},
    }
    with server.deployment.transaction() as connection:
        for name, state in states.items():
            speakers.lock_or_add(connection, speaker_id + name)
            speakers.change(connection, speaker_id + name, **state)
    listed = partial(items, desk, "/speakers", prefix=speaker_id)
    locked, others = listed(locked=True), listed(locked=False)
    assert [each["lock"]["locked"] for each in locked + others] == [True] * 2 + [False] * 3
    assert locked + others == listed()
    until = datetime.fromisoformat(locked[0]["lock"]["locked_until"])
    assert until == moment + timedelta(minutes=10)


def test_refused_requests_are_found_by_speaker_or_reference(server, alice, desk):
    unreadable = server.verify(alice, b"not audio", reference=f"call {alice}")
    with server.deployment.transaction() as connection:
        speakers.change(connection, alice, failures=10, failed_at=datetime.now(UTC))
    server.verify(alice, "alice-9")
    server.verify(f"misspelt {alice}", "alice-9", reference=f"call {alice}")

    of_speaker = items(desk, "/admin/refusals", speaker_id=alice)
    assert [each["code"] for each in of_speaker] == ["locked_out", "unreadable_audio"]
    assert of_speaker[1]["request_id"] == unreadable.json()["request_id"]
    of_call = items(desk, "/admin/refusals", reference=f"call {alice}")
    found = [(each["code"], each["speaker_id"]) for each in of_call]
    assert found == [("not_enrolled", None), ("unreadable_audio", alice)]


@pytest.mark.parametrize("is_known", [True, False])
def test_a_flood_of_refusals_pushes_out_only_its_own_kind(server, alice, is_known):
    server.verify(alice, b"not audio")
    (row,) = server.deployment.rows(tables.refusals, speaker_id=alice)
    flooded = f"flooded {alice}" if is_known else None
    kept = refusals.MAX_OF_A_SPEAKER if is_known else refusals.MAX_OF_UNKNOWN_SPEAKERS
    flood = [{**row, "id": new_id(), "speaker_id": flooded} for _ in range(kept + 5)]
    flood.sort(key=lambda each: each["id"])
    with server.deployment.transaction() as connection:
        speakers.lock_or_add(connection, f"flooded {alice}")
        connection.execute(tables.refusals.insert(), flood[:-1])
        refusals.add(connection, flood[-1])
    left = server.deployment.rows(tables.refusals, speaker_id=flooded)
    assert sorted(each["id"] for each in left) == [each["id"] for each in flood[-kept:]]
    assert server.deployment.rows(tables.refusals, speaker_id=alice) == [row]


def test_an_erasure_is_proved_by_its_receipt(server, alice, desk):
    subject = desk.get(f"/speakers/{alice}").json()["subject"]
    server.admin.delete(f"/speakers/{alice}/phrases/default")
    assert outcome(desk.get(f"/erasures/{subject}")) == (404, "unknown_erasure")
    before = datetime.now(UTC)
    assert server.admin.delete(f"/speakers/{alice}").headers["Erasure-Receipt"] == subject
    erased_at = datetime.fromisoformat(desk.get(f"/erasures/{subject}").json()["erased_at"])
    assert before < erased_at < datetime.now(UTC)
    events = items(server.admin, "/admin/audit", subject=subject)
    assert [each["action"] for each in events] == ["erase", "delete_phrase", "enroll"]


def test_attempts_are_counted_and_those_without_a_label_are_found(server, alice, desk):
    made = [server.verify(alice, each).json()["attempt_id"] for each in ("bob-4", "bob-5", SILENCE)]
    assert desk.get("/admin/counts", params={"speaker_id": alice}).json() == {
        "attempts": 3,
        "by_outcome": [
            {"decision": "reject", "reason": "voice_mismatch", "attempts": 2},
            {"decision": "inconclusive", "reason": "too_little_speech", "attempts": 1},
        ],
    }
    label = {"label": "impostor"}
    labelled = server.client_with("label").put(f"/admin/attempts/{made[1]}/label", json=label)
    assert labelled.json() == {"attempt_id": made[1], **label}
    left = items(desk, "/admin/attempts", speaker_id=alice, label="unlabelled")
    assert [each["attempt_id"] for each in left] == [made[2], made[0]]


def test_a_time_with_no_offset_is_in_the_zone_given(server, alice, desk):
    made = datetime.fromisoformat(server.verify(alice, SILENCE).json()["created_at"])
    since = (made + timedelta(hours=1)).replace(tzinfo=None).isoformat()
    listed = partial(items, desk, "/admin/attempts", speaker_id=alice, since=since)
    assert (len(listed()), len(listed(time_zone="Asia/Tokyo"))) == (0, 1)


@pytest.mark.parametrize("path", ["attempts", "counts", "refusals", "audit", "eer", "reports"])
@pytest.mark.parametrize(
    ("query", "field"),
    [
        ({"since": "2030-02-01", "until": "2030-01-01"}, "until"),
        ({"time_zone": "America"}, "time_zone"),
        ({"time_zone": "Asia/Tokyo", "since": "0001-01-01"}, "since"),
    ],
)
def test_a_senseless_range_of_time_is_refused(sqlite_server, path, query, field):
    response = sqlite_server.admin.get(f"/admin/{path}", params=query)
    assert outcome(response) == (422, "invalid_request")
    assert response.json()["detail"].startswith(f"`{field}`")
