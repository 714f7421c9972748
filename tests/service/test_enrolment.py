from collections import Counter
from functools import partial

import pytest

from app.storage import tables
from tests.harness import at_once, outcome, takes_of
from tests.service.sounds import SILENCE, call_between, samples_of, saved, with_noise

ACCEPTED = ("accept", None)


def test_an_enrolment_reports_its_takes_and_keeps_the_consent(server, speaker_id):
    response = server.enroll(speaker_id, consent="I agree.\nSigned on paper.")
    assert response.status_code == 201
    reply = response.json()
    assert [1 < take["speech_seconds"] < 4 for take in reply["takes"]] == [True] * 3
    assert all(take["snr_db"] > 20 for take in reply["takes"])
    stored = server.admin.get(f"/speakers/{speaker_id}/phrases/default").json()
    assert stored["consent"] == "I agree.\nSigned on paper."
    assert stored["consent_at"] == stored["enrolled_at"] == reply["enrolled_at"]


def test_every_consent_is_kept_with_its_time(server, speaker_id):
    path = f"/speakers/{speaker_id}"
    first = server.enroll(speaker_id, consent="First.").json()
    second = server.enroll(speaker_id, consent="Second.", replace=True).json()
    server.enroll(speaker_id, replace=True).raise_for_status()
    assert server.admin.get(f"{path}/phrases/default").json()["consent"] is None
    renewed = server.admin.post(f"{path}/consents", json={"text": "Renewed."})
    assert renewed.status_code == 201

    speaker = server.admin.get(path).json()
    assert [(each["text"], each["given_at"]) for each in speaker["consents"]] == [
        ("First.", first["consent_at"]),
        ("Second.", second["consent_at"]),
        ("Renewed.", renewed.json()["given_at"]),
    ]
    assert speaker["phrases"][0]["consent"] == "Renewed."
    elsewhere = server.admin.post(f"{path}/consents", json={"text": "Yes.", "phrase_id": "pay"})
    assert outcome(elsewhere) == (404, "not_enrolled")


def test_replacing_must_be_asked_for_and_is_audited(server, alice):
    assert outcome(server.enroll(alice, takes_of("bob"))) == (409, "already_enrolled")
    assert outcome(server.verify(alice, "alice-9")) == ACCEPTED

    assert server.enroll(alice, takes_of("bob"), replace=True).json()["replaced"]
    assert outcome(server.verify(alice, "alice-6")) == ("reject", "voice_mismatch")
    assert outcome(server.verify(alice, "bob-4")) == ACCEPTED
    events = server.admin.get("/admin/audit", params={"speaker_id": alice}).json()["items"]
    assert [event["action"] for event in events] == ["replace", "enroll"]


def test_a_key_that_only_enrols_cannot_take_over_a_speaker(server, alice):
    enrol = partial(server.enroll, takes=takes_of("bob"), client=server.client_with("enroll"))
    assert outcome(enrol(alice, replace=True)) == (403, "missing_scope")
    assert outcome(enrol(alice, phrase_id="back door")) == (403, "missing_scope")
    assert enrol(f"new {alice}").status_code == 201


def test_a_key_that_only_manages_cannot_add_a_speaker(sqlite_server, speaker_id):
    manager = sqlite_server.client_with("manage")
    assert outcome(sqlite_server.enroll(speaker_id, client=manager)) == (403, "missing_scope")


@pytest.mark.parametrize(
    ("third", "code"),
    [
        (lambda: SILENCE, "too_little_speech"),
        (lambda: saved(with_noise(samples_of("alice-3"), 0)), "too_noisy"),
        (lambda: saved(samples_of("alice-1") / 2), "duplicate_recording"),
        (lambda: "bob-3", "different_speakers"),
        (lambda: "alice-other-words", "different_phrases"),
        (lambda: b"not audio", "unreadable_audio"),
        (lambda: call_between("alice-3", "bob-3"), "channel_required"),
    ],
)
def test_a_refusal_names_the_take_and_stores_nothing(sqlite_server, speaker_id, third, code):
    response = sqlite_server.enroll(speaker_id, ["alice-1", "alice-2", third()])
    assert outcome(response) == (422, code)
    assert response.json()["detail"].startswith("Take 3 (3.wav)")
    assert not sqlite_server.deployment.rows(tables.speakers, speaker_id=speaker_id)


def test_a_refusal_lists_every_faulty_take(sqlite_server, speaker_id):
    takes = [b"not audio", "alice-1", SILENCE, "alice-2", "alice-3", "alice-1"]
    for dry_run in (False, True):
        response = sqlite_server.enroll(speaker_id, takes, dry_run=dry_run)
        assert outcome(response) == (422, "unreadable_audio")
        errors = response.json()["errors"]
        assert [(each["take"], each["code"]) for each in errors] == [
            (1, "unreadable_audio"),
            (3, "too_little_speech"),
            (6, "duplicate_recording"),
        ]
        assert all(each["detail"].startswith(f"Take {each['take']}") for each in errors)


def test_a_dry_run_checks_even_one_take_and_stores_nothing(sqlite_server, speaker_id):
    for takes in (["alice-1"], takes_of("alice")):
        response = sqlite_server.enroll(speaker_id, takes, dry_run=True, consent="Yes.")
        assert (response.status_code, len(response.json()["takes"])) == (200, len(takes))
    for table in (tables.speakers, tables.audit_events):
        assert not sqlite_server.deployment.rows(table, speaker_id=speaker_id)
    assert outcome(sqlite_server.enroll(speaker_id, [b""], dry_run=True))[0] == 422


def test_one_take_is_enough_where_the_setting_says_so(sqlite_deployment):
    server = sqlite_deployment.start(min_takes=1)
    assert server.enroll("alice", ["alice-1"]).status_code == 201
    assert outcome(server.verify("alice", "alice-9")) == ACCEPTED
    assert outcome(server.verify("alice", "bob-4")) == ("reject", "voice_mismatch")


def test_a_refused_replacement_leaves_the_enrolment(server, alice):
    assert server.enroll(alice, ["bob-1", "bob-2", SILENCE], replace=True).status_code == 422
    assert outcome(server.verify(alice, "alice-9")) == ACCEPTED


@pytest.mark.parametrize("count", [0, 2, 11])
def test_it_takes_three_to_ten_recordings(sqlite_server, speaker_id, count):
    response = sqlite_server.enroll(speaker_id, [SILENCE] * count)
    assert outcome(response) == (422, "invalid_request")
    assert "`files`" in response.json()["detail"]


def test_racing_enrolments_of_one_id_give_one_success(replicas, speaker_id):
    voices = ["alice", "bob"] * 3
    calls = [partial(replicas[n % 2].enroll, speaker_id, takes_of(v)) for n, v in enumerate(voices)]
    statuses = [response.status_code for response in at_once(calls)]
    assert Counter(statuses) == {201: 1, 409: 5}
    winner = voices[statuses.index(201)]
    assert outcome(replicas[0].verify(speaker_id, f"{winner}-5")) == ACCEPTED


def test_a_retried_enrolment_gets_its_first_reply(server, speaker_id):
    enrol = partial(server.enroll, speaker_id, headers={"Idempotency-Key": speaker_id})
    responses = [*at_once([enrol, enrol]), enrol()]
    assert [response.status_code for response in responses] == [201] * 3
    assert len({response.text for response in responses}) == 1
    assert outcome(enrol(takes_of("bob"))) == (422, "idempotency_key_reused")
