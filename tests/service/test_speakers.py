"""Listing, erasure, export and the audit trail."""

import io
import json
import random
import zipfile
from functools import partial
from urllib.parse import quote

import numpy as np
import pytest

from app.runtime.context import open_context
from app.settings import Settings
from app.storage import enrolments, fingerprints, speakers, tables
from app.storage.schema import metadata
from app.usecases.callers import COMMAND_LINE
from app.usecases.speakers.speakers import erase
from app.usecases.voice import enrolling
from app.usecases.voice.claims import Claim, Upload
from tests.harness import at_once, audio_bytes, eventually, outcome, takes_of
from tests.service.sounds import samples_of


def all_pages(client, path, **params):
    page = client.get(path, params=params).json()
    yield from page["items"]
    if page["next_cursor"]:
        yield from all_pages(client, path, **params | {"cursor": page["next_cursor"]})


def test_speakers_are_listed_page_by_page(server, speaker_id):
    ids = [f"{speaker_id}{end}" for end in "abc"]
    for each in [*ids, speaker_id.upper()]:
        server.enroll(each)
    listed = list(all_pages(server.admin, "/speakers", prefix=speaker_id, limit=2))
    assert [speaker["speaker_id"] for speaker in listed] == ids
    assert listed[0] == server.admin.get(f"/speakers/{ids[0]}").json()
    assert outcome(server.admin.get("/speakers?cursor=%00")) == (422, "bad_cursor")


def test_a_search_ignores_case_spacing_and_unicode_form(server, speaker_id):
    ids = [f"{speaker_id} Zoë Straße", f"{speaker_id}  ZOË STRASSE 2", f"{speaker_id} Zoe Strasse"]
    for each in ids:
        server.enroll(each).raise_for_status()
    typed = f" {speaker_id[3:].upper()} zoe\u0308 strasse "
    found = all_pages(server.admin, "/speakers", search=typed, limit=1)
    assert sorted(speaker["speaker_id"] for speaker in found) == sorted(ids[:2])


def test_attempts_are_filtered_and_labelled(server, alice):
    made = [server.verify(alice, take).json()["attempt_id"] for take in ("alice-9", "bob-4")]

    def listed(**filters):
        attempts = all_pages(server.admin, "/admin/attempts", speaker_id=alice, limit=1, **filters)
        return [attempt["attempt_id"] for attempt in attempts]

    labelled = server.admin.put(f"/admin/attempts/{made[1]}/label", json={"label": "impostor"})
    assert listed() == made[::-1]
    assert listed(decision="accept") == listed(until=labelled.json()["created_at"]) == made[:1]
    assert listed(label="impostor") == listed(since=labelled.json()["created_at"]) == made[1:]
    assert server.admin.delete(f"/admin/attempts/{made[1]}/label").status_code == 204
    assert listed(label="impostor") == []
    assert outcome(server.admin.delete("/admin/attempts/none/label")) == (404, "unknown_attempt")


def test_erasure_leaves_no_trace_of_the_person(server, speaker_id):
    deployment, secret = server.deployment, f"secret-{speaker_id}"
    server.enroll(speaker_id, phrase_id=secret, consent=secret)
    headers = {"Idempotency-Key": "erasure"}
    attempt = server.verify(
        speaker_id, "alice-9", phrase_id=secret, reference=secret, headers=headers
    )
    server.verify(speaker_id, b"not audio", phrase_id=secret, reference=secret)
    server.admin.put(f"/speakers/{speaker_id}/lock", json={"reason": secret}).raise_for_status()
    sealed = [
        row["sealed"][-32:]
        for table in (tables.takes, tables.voiceprint_parts, tables.fingerprints)
        for row in deployment.rows(table, speaker_id=speaker_id)
    ]
    if deployment.is_sqlite:
        assert sealed[0] in deployment.stored_bytes()

    assert server.admin.delete(f"/speakers/{speaker_id}").status_code == 204

    if deployment.is_sqlite:
        files = deployment.stored_bytes()
        assert not [trace for trace in [speaker_id.encode(), *sealed] if trace in files]
    assert speaker_id not in server.log
    for table in metadata.sorted_tables:
        if "sealed" in table.c and "speaker_id" in table.c:
            assert not deployment.rows(table, speaker_id=speaker_id)
        else:
            assert speaker_id not in str(deployment.rows(table))
    (kept,) = deployment.rows(tables.attempts, id=attempt.json()["attempt_id"])
    assert (kept["speaker_id"], kept["decision"]) == (None, "accept")
    assert outcome(server.admin.delete(f"/speakers/{speaker_id}")) == (404, "not_enrolled")
    erasure, suspension = server.admin.get("/admin/audit?limit=2").json()["items"]
    assert (erasure["action"], erasure["subject"]) == ("erase", suspension["subject"])


def test_erasure_clears_the_copies_that_sqlite_leaves_when_it_moves_rows(tmp_path):
    rng = random.Random(0)
    ids = [f"person-{rng.getrandbits(64):016x}" + "x" * rng.randrange(100) for _ in range(600)]
    with open_context(Settings(data_dir=tmp_path)) as context:
        with context.database.write() as connection:
            for each in ids:
                speakers.lock_or_add(connection, each)
                fingerprints.add_enrolled(connection, context.cipher, each, 0, [bytes(640)] * 3)
            for each in ids[1:300]:
                speakers.erase(connection, each)
        erase(context, COMMAND_LINE, ids[0])
        stored = b"".join(file.read_bytes() for file in tmp_path.iterdir())
    assert [each for each in ids if each.encode() in stored] == ids[300:]


def test_compacting_keeps_the_data(server, alice):
    assert server.deployment.run("compact").returncode == 0
    assert outcome(server.verify(alice, "alice-9")) == ("accept", None)


def test_erasure_reaches_the_cache_of_another_process(tmp_path):
    settings = Settings(data_dir=tmp_path)
    takes = [Upload(name, audio_bytes(name)) for name in takes_of("alice")]
    with open_context(settings) as one, open_context(settings) as other:
        enrolling.enrol(one, COMMAND_LINE, enrolling.EnrolRequest(Claim("ann"), takes))
        with other.database.read() as connection:
            other.voiceprints.get(
                other.engines.current, enrolments.find(connection, "ann", "default")
            )
        assert len(other.voiceprints) == 1
        erase(one, COMMAND_LINE, "ann")
        assert eventually(lambda: len(other.voiceprints) == 0)


def test_another_replica_never_uses_an_erased_voiceprint(replicas, speaker_id):
    one, other = replicas
    one.enroll(speaker_id)
    assert outcome(other.verify(speaker_id, "alice-9")) == ("accept", None)
    one.admin.delete(f"/speakers/{speaker_id}")
    assert outcome(other.verify(speaker_id, "alice-6")) == (404, "not_enrolled")
    one.enroll(speaker_id, takes_of("bob"))
    assert outcome(other.verify(speaker_id, "alice-6")) == ("reject", "voice_mismatch")


def test_attempts_that_race_an_erasure_leave_nothing_behind(server, alice):
    attempts = [partial(server.verify, alice, f"alice-{n}", scorer="ivector") for n in (5, 6, 7)]
    *raced, erased = at_once([*attempts, partial(server.admin.delete, f"/speakers/{alice}")])
    assert erased.status_code == 204
    assert {response.status_code for response in raced} <= {200, 404}
    for table in (tables.attempts, tables.voiceprint_parts, tables.fingerprints):
        assert not server.deployment.rows(table, speaker_id=alice)


def test_deleting_the_last_phrase_forgets_no_recording_attempt_or_consent(server, alice):
    server.enroll(alice, phrase_id="second", consent="I agree.")
    assert server.admin.delete(f"/speakers/{alice}/phrases/default").status_code == 204
    assert outcome(server.verify(alice, "alice-9")) == (404, "not_enrolled")
    assert outcome(server.verify(alice, "alice-9", phrase_id="second")) == ("accept", None)
    assert server.admin.delete(f"/speakers/{alice}/phrases/second").status_code == 204

    speaker = server.admin.get(f"/speakers/{alice}").json()
    assert (speaker["phrases"], speaker["consents"][0]["text"]) == ([], "I agree.")
    assert not server.deployment.rows(tables.takes, speaker_id=alice)
    anew = ["alice-5", "alice-7", "alice-8"]
    assert server.enroll(alice, anew, client=server.client_with("enroll")).status_code == 201
    for used in ("alice-9", "alice-1"):
        assert outcome(server.verify(alice, used)) == ("reject", "replay")
    assert len(list(all_pages(server.admin, "/admin/attempts", speaker_id=alice))) == 3


def test_an_export_holds_the_record_and_the_audio_and_is_audited(server, alice):
    attempt = server.verify(alice, "alice-9").json()
    archive = zipfile.ZipFile(io.BytesIO(server.admin.get(f"/speakers/{alice}/export").content))
    record = json.loads(archive.read("record.json"))
    assert record["speaker"]["speaker_id"] == alice
    assert [each["attempt_id"] for each in record["attempts"]] == [attempt["attempt_id"]]
    (stored,) = server.deployment.rows(tables.attempts, speaker_id=alice)
    assert record["attempts"][0]["evidence"] == stored["evidence"]
    assert [event["action"] for event in record["audit_events"]] == ["enroll", "export"]
    take = samples_of(archive.read(f"{record['folders']['default']}/take-2.flac"))
    assert np.corrcoef(take, samples_of("alice-2"))[0, 1] > 0.9999
    assert any(name.endswith(".safetensors") for name in archive.namelist())


@pytest.mark.parametrize(
    "odd", ['O\'Neil "Jr"; --', "<script>&", "=1+1", "100%_\\ ?#%2F", "李雷 عَلِيّ 🎤", "x" * 128]
)
def test_odd_ids_work_everywhere(server, odd):
    assert server.enroll(odd, phrase_id=odd).status_code == 201
    assert outcome(server.verify(odd, "alice-9", phrase_id=odd, reference=odd)) == ("accept", None)
    path = f"/speakers/{quote(odd, safe='')}"
    assert server.admin.get(f"{path}/phrases/{quote(odd, safe='')}").json()["phrase_id"] == odd
    (attempt,) = all_pages(server.admin, "/admin/attempts", speaker_id=odd)
    assert (attempt["speaker_id"], attempt["reference"]) == (odd, odd)
    assert odd not in str(server.admin.get(f"{path}/export").headers)
    assert server.admin.delete(path).status_code == 204


def test_ids_are_compared_in_normal_form(server, speaker_id):
    assert server.enroll(f"Jose\u0301 {speaker_id}").json()["speaker_id"] == f"José {speaker_id}"
    assert outcome(server.verify(f"José {speaker_id}", "alice-9")) == ("accept", None)
    assert server.admin.get(f"/speakers/Jose\u0301 {speaker_id}").status_code == 200


@pytest.mark.parametrize("bad", ["", "a/b", " a", "a\n", "a\0b", "..", "x" * 129])
def test_unusable_ids_are_refused_by_name(sqlite_server, bad):
    response = sqlite_server.enroll(bad)
    assert outcome(response) == (422, "invalid_request")
    assert "`speaker_id`" in response.json()["detail"]


def test_a_slash_in_an_id_cannot_reach_another_route(server, alice):
    assert server.admin.delete(f"/speakers/{alice}%2Fphrases%2Fdefault").status_code == 422
    assert server.admin.get(f"/speakers/{alice}").status_code == 200
