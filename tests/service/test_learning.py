"""Voiceprints that learn: takes that the back end vouches for, and clear accepts."""

import io
import zipfile
from collections import Counter
from functools import partial

import numpy as np
import pytest

from app.runtime.context import open_context
from app.runtime.voiceprint_cache import StoredParts
from app.schemas.attempts import Quality
from app.settings import Settings
from app.storage import enrolments, fingerprints, speakers, tables
from app.usecases.callers import COMMAND_LINE
from app.usecases.voice import enrolling, learning
from app.usecases.voice.claims import Claim, Upload, find_enrolled
from tests.harness import at_once, audio_bytes, outcome, takes_of
from tests.service.sounds import SILENCE, samples_of, saved

ACCEPTED, REPLAY = ("accept", None), ("reject", "replay")


def takes_path(speaker_id):
    return f"/speakers/{speaker_id}/phrases/default/takes"


def vouch(server, speaker_id, audio, headers=None, **fields):
    files = {"file": ("take.wav", audio_bytes(audio))}
    return server.admin.post(takes_path(speaker_id), data=fields, files=files, headers=headers)


def added(server, speaker_id):
    return server.admin.get(f"/speakers/{speaker_id}/phrases/default").json()["added_takes"]


def exported(server, speaker_id):
    archive = zipfile.ZipFile(
        io.BytesIO(server.admin.get(f"/speakers/{speaker_id}/export").content)
    )
    return {name.removeprefix("phrase-1/"): archive.read(name) for name in archive.namelist()}


def test_every_replica_uses_a_take_at_once_and_forgets_it_at_once(replicas, speaker_id):
    one, other = replicas

    def scores():
        one.admin.delete(f"/speakers/{speaker_id}/lock")
        return other.verify(speaker_id, "alice-other-words").json()["scores"]

    one.enroll(speaker_id).raise_for_status()
    as_enrolled = scores()
    assert vouch(one, speaker_id, "alice-5").status_code == 201
    assert scores()["gmm"] != pytest.approx(as_enrolled["gmm"], abs=1e-3)
    assert outcome(other.verify(speaker_id, "alice-5")) == REPLAY

    assert one.admin.delete(takes_path(speaker_id)).status_code == 204
    assert scores() == pytest.approx(as_enrolled, abs=0.02)
    assert outcome(other.verify(speaker_id, "alice-5")) == REPLAY
    assert len(one.deployment.rows(tables.takes, speaker_id=speaker_id)) == 3


def test_an_added_take_changes_every_part_and_is_encrypted_exported_and_audited(server, alice):
    before = exported(server, alice)
    assert vouch(server, alice, "alice-5").json()["added_takes"] == added(server, alice)
    after = exported(server, alice)
    parts = [name for name in before if name.startswith("voiceprint/")]
    assert parts
    assert [name for name in parts if before[name] == after[name]] == []
    flac = after["added-take-1.flac"]
    assert np.corrcoef(samples_of(flac), samples_of("alice-5"))[0, 1] > 0.9999
    stored = server.deployment.rows(tables.takes, speaker_id=alice)
    assert [flac[1000:1032] in row["sealed"] for row in stored] == [False] * 4
    assert (
        len(server.deployment.rows(tables.audit_events, speaker_id=alice, action="add_take")) == 1
    )


@pytest.mark.parametrize(
    ("take", "code"),
    [
        (lambda: "bob-4", "different_speakers"),
        (lambda: "alice-other-words", "different_phrases"),
        (lambda: saved(samples_of("alice-2") / 2), "replay"),
        (lambda: SILENCE, "too_little_speech"),
        (lambda: b"not audio", "unreadable_audio"),
        (lambda: saved(np.pad(samples_of("alice-5"), (0, 30 * 16_000))), "audio_too_long"),
    ],
)
def test_an_unfit_take_is_refused(lenient, take, code):
    response = vouch(lenient, "alice", take())
    assert outcome(response) == (422, code)
    assert [(each["take"], each["code"]) for each in response.json()["errors"]] == [(1, code)]
    assert added(lenient, "alice") == []


def test_a_suspended_speaker_gets_no_take(server, alice):
    server.admin.put(f"/speakers/{alice}/lock", json={"reason": "Fraud."})
    assert outcome(vouch(server, alice, "alice-5")) == (403, "suspended")


def test_of_copies_sent_at_once_one_is_added_and_its_retry_gets_its_reply(replicas, speaker_id):
    replicas[0].enroll(speaker_id).raise_for_status()
    keys = [{"Idempotency-Key": f"{speaker_id} {n}"} for n in range(3)]
    calls = [partial(vouch, replicas[n % 2], speaker_id, "alice-5", keys[n]) for n in range(3)]
    responses = at_once(calls)
    statuses = [response.status_code for response in responses]
    assert Counter(statuses) == {201: 1, 422: 2}
    retried = calls[statuses.index(201)]()
    assert retried.headers["Idempotent-Replayed"] == "true"
    assert retried.json() == responses[statuses.index(201)].json()
    assert len(added(replicas[1], speaker_id)) == 1


def test_only_an_accept_that_asks_for_it_is_learnt(server, alice):
    learn = partial(server.verify, alice, learn=True)
    assert outcome(learn("alice-9", client=server.client_with("verify"))) == (403, "missing_scope")
    replies = [server.verify(alice, "alice-6"), *map(learn, ("bob-4", "alice-6", "alice-9"))]
    assert [reply.json()["learned"] for reply in replies] == [False, False, False, True]
    assert [take["attempt_id"] for take in added(server, alice)] == [
        replies[3].json()["attempt_id"]
    ]
    assert len(server.deployment.rows(tables.takes, speaker_id=alice)) == 4
    assert outcome(server.verify(alice, "alice-9")) == REPLAY
    assert outcome(server.verify(alice, "alice-7")) == ACCEPTED


def test_no_copy_is_learnt_even_where_replays_may_log_in(lenient, speaker_id):
    lenient.enroll(speaker_id).raise_for_status()
    replies = [lenient.verify(speaker_id, "alice-9", learn=True).json() for _ in range(2)]
    found = [(reply["decision"], reply["learned"]) for reply in replies]
    assert found == [("accept", True), ("accept", False)]


def test_the_label_impostor_drops_what_came_from_that_attempt(server, alice):
    def label(attempt_id, label):
        server.admin.put(f"/admin/attempts/{attempt_id}/label", json={"label": label})
        return [take["attempt_id"] for take in added(server, alice)]

    learnt = server.verify(alice, "alice-9", learn=True).json()["attempt_id"]
    failed = server.verify(alice, SILENCE).json()["attempt_id"]
    assert outcome(vouch(server, alice, "alice-5", attempt_id="none")) == (404, "unknown_attempt")
    vouch(server, alice, "alice-5", attempt_id=failed).raise_for_status()
    assert label(learnt, "genuine") == [learnt, failed]
    assert label(learnt, "impostor") == [failed]
    assert label(failed, "impostor") == []
    assert outcome(vouch(server, alice, "alice-6", attempt_id=failed)) == (422, "invalid_request")
    assert len(server.deployment.rows(tables.takes, speaker_id=alice)) == 3


@pytest.fixture
def context(tmp_path):
    with open_context(Settings(data_dir=tmp_path)) as context:
        takes = [Upload(name, audio_bytes(name)) for name in takes_of("alice")]
        enrolling.enrol(context, COMMAND_LINE, enrolling.EnrolRequest(Claim("ann"), takes))
        yield context


def plant(context, content, seconds):
    speaker, enrolment = find_enrolled(context, Claim("ann"))
    take = learning.NewTake(
        content, seconds, Quality(speech_seconds=1, snr_db=30, narrowband=False)
    )
    with context.database.write() as connection:
        known = fingerprints.ReplayHistory(speaker.last_fingerprint)
        known = fingerprints.add_accepted(connection, context.cipher, "ann", known, content)
        speakers.change(connection, "ann", last_fingerprint=known.last_serial)
        speaker = speakers.lock(connection, "ann")
        enrolment = learning.add(context, connection, COMMAND_LINE, speaker, enrolment, take, None)
        return enrolments.load_audio(connection, context.cipher, enrolment)


def test_the_oldest_added_takes_give_way_and_never_the_enrolments_own(context):
    contents = [b"take %d" % number for number in range(10)]
    own = plant(context, contents[0], 3)[:3]
    held = [plant(context, content, 3) for content in contents[1:]][-1]
    assert held == [*own, *contents[3:]]
    plant(context, b"long", 28)
    assert plant(context, b"longer", 28) == [*own, contents[-1], b"long", b"longer"]
    with context.database.read() as connection:
        kept_for_good = connection.execute(tables.fingerprints.select().filter_by(enrolled=True))
        assert len(kept_for_good.all()) == 6


def test_a_part_derived_from_earlier_takes_is_not_stored(context):
    _, earlier = find_enrolled(context, Claim("ann"))
    plant(context, b"take", 3)
    StoredParts(context.database, context.cipher, earlier, frozenset()).save("late", {})
    with context.database.read() as connection:
        assert enrolments.part_names(connection, earlier) == []
