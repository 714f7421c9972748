import threading
import time
from collections import Counter, defaultdict
from datetime import UTC, datetime
from functools import partial

import numpy as np
import pytest

from app.runtime.context import open_context
from app.settings import Settings
from app.storage import fingerprints, speakers, tables
from app.usecases.callers import COMMAND_LINE
from app.usecases.voice import verification
from app.usecases.voice.claims import Claim, Upload
from app.usecases.voice.enrolling import EnrolRequest, enrol
from benchmarks.disguises import at_speed, at_tempo
from core.verification.methods import Method
from tests.harness import at_once, audio_bytes, outcome, takes_of
from tests.service.sounds import encoded, samples_of, saved, with_noise

ACCEPTED, REPLAY = ("accept", None), ("reject", "replay")


def test_enrolment_takes_are_replays_even_once_replaced(server, alice):
    assert outcome(server.verify(alice, "alice-2")) == REPLAY
    server.enroll(alice, ["alice-5", "alice-7", "alice-8"], replace=True).raise_for_status()
    assert outcome(server.verify(alice, "alice-1")) == REPLAY
    assert outcome(server.verify(alice, "alice-8")) == REPLAY
    assert outcome(server.verify(alice, "alice-9")) == ACCEPTED


@pytest.mark.parametrize(
    "disguise",
    [
        lambda take: saved(take / 4),
        lambda take: saved(take[2345:-1234]),
        lambda take: encoded(take, "ogg", "libopus"),
        lambda take: saved(with_noise(take, 10)),
        lambda take: saved(at_speed(take, 1.007)),
        lambda take: saved(np.delete(at_tempo(take, 0.92), np.s_[20_000:20_160])),
    ],
    ids=["gain", "trimmed", "re-encoded", "noise", "faster", "stretched and cut"],
)
def test_an_accepted_recording_is_a_replay_in_any_disguise(sqlite_server, speaker_id, disguise):
    sqlite_server.enroll(speaker_id)
    assert outcome(sqlite_server.verify(speaker_id, "alice-9")) == ACCEPTED
    assert outcome(sqlite_server.verify(speaker_id, disguise(samples_of("alice-9")))) == REPLAY


def test_of_copies_that_arrive_at_once_one_is_accepted(replicas, speaker_id):
    replicas[0].enroll(speaker_id)
    for take in ("alice-9", "alice-6"):
        copies = [partial(replicas[n % 2].verify, speaker_id, take) for n in range(4)]
        assert Counter(map(outcome, at_once(copies))) == {ACCEPTED: 1, REPLAY: 3}
        replicas[0].admin.delete(f"/speakers/{speaker_id}/lock")


def test_the_last_200_accepted_recordings_are_remembered_and_all_takes(tmp_path):
    accepted = [b"accepted %d" % number for number in range(230)]
    with open_context(Settings(data_dir=tmp_path)) as context, context.database.write() as database:
        stored = partial(fingerprints.catch_up, database, context.cipher, "ann")
        speakers.lock_or_add(database, "ann")
        fingerprints.add_enrolled(database, context.cipher, "ann", 0, [b"take"])
        known = stored(fingerprints.EMPTY_HISTORY, 0)
        for each in accepted:
            known = fingerprints.add_accepted(database, context.cipher, "ann", known, each)
        assert known.fingerprints == [b"take", *accepted[-200:]]
        assert stored(fingerprints.EMPTY_HISTORY, 0) == known
        assert len(database.execute(tables.fingerprints.select()).all()) == 201


def lose_an_accept(server, speaker_id):
    """As a failover to a lagging standby does. The server's cache still holds the recording."""
    server.enroll(speaker_id).raise_for_status()
    assert outcome(server.verify(speaker_id, "alice-9")) == ACCEPTED
    with server.deployment.transaction() as connection:
        lost = tables.fingerprints.delete().filter_by(speaker_id=speaker_id, enrolled=False)
        connection.execute(lost)
        speakers.change(connection, speaker_id, last_fingerprint=3)


def test_a_history_that_is_ahead_of_the_database_is_read_anew(replicas, speaker_id):
    one, other = replicas
    lose_an_accept(one, speaker_id)
    assert outcome(one.verify(speaker_id, "bob-4")) == ("reject", "voice_mismatch")
    assert outcome(other.verify(speaker_id, "alice-6")) == ACCEPTED
    assert outcome(one.verify(speaker_id, "alice-6")) == REPLAY


def test_a_lost_accept_hides_no_later_one_from_a_replica(replicas, speaker_id):
    one, other = replicas
    lose_an_accept(one, speaker_id)
    time.sleep(1)  # no failover is quicker
    assert outcome(other.verify(speaker_id, "alice-6")) == ACCEPTED
    assert outcome(one.verify(speaker_id, "alice-6")) == REPLAY


def test_a_login_is_one_commit_that_waits_for_the_disk(tmp_path, monkeypatch):
    takes = [Upload(name, audio_bytes(name)) for name in (*takes_of("alice"), "alice-9")]
    with open_context(Settings(data_dir=tmp_path)) as context:
        enrol(context, COMMAND_LINE, EnrolRequest(Claim("ann"), takes[:3]))
        write, writes = context.database.write, defaultdict(list)  # by thread: chores write too

        def noted_write(*, flush=True):
            writes[threading.get_ident()].append(flush)
            return write(flush=flush)

        monkeypatch.setattr(context.database, "write", noted_write)
        request = verification.VerifyRequest(
            Claim("ann"), takes[3], Method(), idempotency_key="a login"
        )
        assert verification.verify(context, COMMAND_LINE, request)[0].decision == "accept"
        assert writes[threading.get_ident()] == [True]


def test_a_retry_gets_the_first_reply_and_is_one_attempt(replicas, speaker_id):
    replicas[0].enroll(speaker_id)
    headers = {"Idempotency-Key": speaker_id}
    calls = [partial(each.verify, speaker_id, "alice-9", headers=headers) for each in replicas * 3]
    responses = [*at_once(calls), calls[0]()]
    assert {outcome(response) for response in responses} == {ACCEPTED}
    assert len({response.text for response in responses}) == 1
    marks = Counter(response.headers.get("Idempotent-Replayed") for response in responses)
    assert marks == {None: 1, "true": 6}
    attempts = replicas[0].admin.get("/admin/attempts", params={"speaker_id": speaker_id})
    assert len(attempts.json()["items"]) == 1


def test_the_retry_of_the_try_that_locked_gets_its_reply(server, alice):
    with server.deployment.transaction() as connection:
        speakers.change(connection, alice, failures=4, failed_at=datetime.now(UTC))
    verify = partial(server.verify, alice, "bob-4", headers={"Idempotency-Key": alice})
    first = verify().json()
    assert (first["attempts_remaining"], verify().json()) == (0, first)


def test_an_idempotency_key_is_bound_to_the_request_the_caller_and_the_moment(server, alice):
    verify = partial(server.verify, alice, headers={"Idempotency-Key": alice})
    reused = (422, "idempotency_key_reused")
    assert outcome(verify("alice-9")) == ACCEPTED
    assert outcome(verify("bob-4")) == reused
    assert outcome(verify("alice-9", reference="another login")) == reused
    assert outcome(verify("alice-9", client=server.client_with("verify"))) == REPLAY
    with server.deployment.transaction() as connection:
        expire = tables.idempotent_requests.update().values(expires_at=datetime.now(UTC))
        connection.execute(expire.filter_by(speaker_id=alice))
    assert outcome(verify("alice-9")) == REPLAY


def test_a_refused_request_leaves_its_idempotency_key_free(server, alice):
    verify = partial(server.verify, alice, headers={"Idempotency-Key": alice})
    assert verify(b"text").status_code == 422
    assert outcome(verify("alice-9")) == ACCEPTED
