from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial

from app.storage import speakers, tables
from app.storage.speakers import SpeakerRow
from app.usecases.speakers.lockout import Lockout
from tests.harness import at_once, outcome
from tests.service.sounds import SILENCE

START = datetime(2030, 1, 1, tzinfo=UTC)
UNTRIED = SpeakerRow("ann", "subject", START, START)


def failed(speaker, moment, times=1, phrase_id="default"):
    for _ in range(times):
        speaker = Lockout(5, moment).after_failure(speaker, phrase_id)
    return speaker


def test_the_lock_doubles_from_half_a_minute_to_a_quarter_of_an_hour():
    speaker, moment, waits = failed(UNTRIED, START, 4), START, []
    for _ in range(8):
        assert Lockout(5, moment).remaining(speaker) == 1
        speaker = failed(speaker, moment)
        until = Lockout(5, moment).locked_until(speaker)
        waits.append((until - moment).total_seconds())
        moment = until
    assert waits == [30, 60, 120, 240, 480, 900, 900, 900]


def test_failures_are_forgiven_in_time():
    speaker = failed(UNTRIED, START, 50)
    remaining = [Lockout(5, START + timedelta(hours=h)).remaining(speaker) for h in (0, 1, 8, 10)]
    assert remaining == [0, 1, 3, 5]


def test_an_accept_clears_failures_from_before_they_named_a_phrase():
    speaker = failed(replace(UNTRIED, failures=2, failed_at=START), START, phrase_id="pay")
    assert Lockout(5, START).remaining(speaker) == 2
    assert Lockout(5, START).after_accept(speaker, "default").failures == 1


def test_five_failures_across_phrases_lock_a_speaker_until_an_admin_lifts_it(server, alice):
    server.enroll(alice, phrase_id="second").raise_for_status()
    phrases = ["default", "second", "default", "second", "default"]
    replies = [server.verify(alice, "bob-4", phrase_id=phrase).json() for phrase in phrases]
    assert [reply["attempts_remaining"] for reply in replies] == [4, 3, 2, 1, 0]
    until = server.admin.get(f"/speakers/{alice}/status").json()["locked_until"]
    assert [reply["locked_until"] for reply in replies] == [None] * 4 + [until]
    (event,) = server.deployment.rows(tables.audit_events, speaker_id=alice, action="lock")
    assert event["detail"].startswith(f"until {until[:19]}")

    refused = server.verify(alice, "alice-9")
    assert outcome(refused) == (429, "locked_out")
    assert 0 < int(refused.headers["Retry-After"]) <= 30
    assert server.admin.get(f"/speakers/{alice}/lock").json()["locked"]

    assert server.admin.delete(f"/speakers/{alice}/lock").status_code == 204
    assert outcome(server.verify(alice, "alice-9")) == ("accept", None)


def test_an_accept_resets_the_count(server, alice):
    takes = ["bob-4", "bob-5", "alice-9", "bob-4"]
    assert [server.verify(alice, t).json()["attempts_remaining"] for t in takes] == [4, 3, 5, 4]


def test_a_login_leaves_the_failures_at_another_phrase(server, alice):
    server.enroll(alice, phrase_id="pay").raise_for_status()
    tries = [("bob-4", "pay"), ("bob-4", "default"), ("bob-5", "pay")]
    tries += [("alice-9", "default"), ("alice-6", "pay")]
    replies = [server.verify(alice, take, phrase_id=phrase).json() for take, phrase in tries]
    assert [reply["attempts_remaining"] for reply in replies] == [4, 3, 2, 3, 5]


def test_silence_bad_files_and_server_errors_cost_no_try(server, alice):
    with server.deployment.transaction() as connection:
        speakers.change(connection, alice, failures=4, failed_at=datetime.now(UTC))
        damage = tables.takes.update().filter_by(speaker_id=alice).values(sealed=bytes(40))
        connection.execute(damage)
    assert server.verify(alice, SILENCE).json()["attempts_remaining"] == 1
    assert server.verify(alice, b"text").status_code == 422
    # This scorer's part has to be derived from the damaged takes.
    assert outcome(server.verify(alice, "bob-4", scorer="gmm_mel")) == (500, "internal_error")
    assert outcome(server.verify(alice, "alice-9")) == ("accept", None)


def test_twenty_guesses_at_once_on_two_replicas_get_five_tries(replicas, speaker_id):
    replicas[0].enroll(speaker_id).raise_for_status()
    guesses = [partial(replicas[n % 2].verify, speaker_id, "bob-4") for n in range(20)]
    outcomes = Counter(map(outcome, at_once(guesses)))
    assert outcomes == {("reject", "voice_mismatch"): 5, (429, "locked_out"): 15}


def test_it_can_be_turned_off(lenient):
    replies = [lenient.verify("alice", "bob-4").json() for _ in range(7)]
    assert {(reply["decision"], reply["attempts_remaining"]) for reply in replies} == {
        ("reject", None)
    }
