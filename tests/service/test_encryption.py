import signal
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from app.runtime.context import open_context
from app.settings import Settings
from app.storage import cipher, encryption_keys, enrolments, tables
from app.storage.cipher import Key
from app.usecases.admin import rotation
from app.usecases.callers import COMMAND_LINE
from app.usecases.voice import enrolling
from app.usecases.voice.claims import Claim, Upload
from core.errors import SaysoError
from tests.harness import audio_bytes, outcome, takes_of
from tests.service.storage import damage, settings_of

OLD_KEY = "an old key of thirty-two characters or more"
NEW_KEY = "a new key of thirty-two characters or more"
ACCEPTED = ("accept", None)


def test_audio_is_stored_only_for_enrolments_and_only_encrypted(sqlite_deployment):
    deployment = sqlite_deployment
    server = deployment.start()
    server.enroll("alice")
    past_the_spooling_size = audio_bytes("alice-9") + bytes(2**21)
    assert outcome(server.verify("alice", past_the_spooling_size)) == ACCEPTED
    stored = deployment.stored_bytes()
    for trace in (b"fLaC\0", b'"dtype"', audio_bytes("alice-9")[20_000:20_032]):
        assert trace not in stored
    left = [file for file in deployment.temporary_dir.rglob("*") if file.is_file()]
    assert all("sayso-metrics" in file.parent.name for file in left)


def test_a_voiceprint_copied_to_another_speaker_is_useless(server, alice):
    thief, parts = f"thief of {alice}", tables.voiceprint_parts
    server.enroll(thief, takes_of("bob"))
    own_parts = server.deployment.rows(parts, speaker_id=thief)
    with server.deployment.transaction() as connection:
        for row in own_parts:
            victims = parts.update().filter_by(speaker_id=alice, part=row["part"])
            connection.execute(victims.values(sealed=row["sealed"]))
    assert outcome(server.verify(alice, "bob-4")) == (500, "internal_error")
    for speaker in (alice, thief):
        server.admin.delete(f"/speakers/{speaker}").raise_for_status()


def test_a_wrong_key_stops_the_start(server):
    (row,) = server.deployment.rows(tables.encryption_keys)
    started = server.deployment.run("serve", "--port", 0, encryption_key=NEW_KEY)
    assert started.returncode == 2
    assert f"encrypted with the key whose id is {row['id']}" in started.stderr
    assert "Traceback" not in started.stderr
    assert NEW_KEY not in started.stderr


def test_postgresql_needs_a_key(postgresql_server):
    started = postgresql_server.deployment.run("serve", "--port", 0, encryption_key="")
    assert started.returncode == 2
    assert "PostgreSQL needs SAYSO_ENCRYPTION_KEY" in started.stderr


def test_a_lost_key_file_is_not_made_anew(tmp_path):
    settings = Settings(data_dir=tmp_path)
    with open_context(settings):
        settings.encryption_key_file.unlink()
    with pytest.raises(SaysoError, match="is missing"), open_context(settings):
        pass


def test_the_key_is_rotated_while_the_service_runs(deployment):
    server = deployment.start(cached_voiceprints=1, replay_check=False)
    server.enroll("0").raise_for_status()
    (old,) = deployment.rows(tables.encryption_keys)
    given = {} if deployment.is_sqlite else {"new_encryption_key": NEW_KEY}
    with ThreadPoolExecutor() as pool:
        rotating = pool.submit(deployment.run, "rotate-key", **given)
        count = 1
        while not wait([rotating], timeout=0.5).done or count < 3:
            assert server.enroll(str(count)).status_code == 201
            assert outcome(server.verify(str(count - 1), "alice-9")) == ACCEPTED
            count += 1
    assert rotating.result().returncode == 0
    assert "Copy the new key" in rotating.result().stdout
    assert server.enroll("after").status_code == 201
    (new,) = deployment.rows(tables.encryption_keys)
    assert new["id"] != old["id"]
    server.stop()

    server = deployment.start(**({} if deployment.is_sqlite else {"encryption_key": NEW_KEY}))
    for speaker in ("0", str(count - 1), "after"):
        assert outcome(server.verify(speaker, "alice-6")) == ACCEPTED
        assert server.admin.get(f"/speakers/{speaker}/export").status_code == 200


def rotate(deployment, old, new):
    with open_context(
        settings_of(deployment, encryption_key=old, new_encryption_key=new)
    ) as context:
        return rotation.rotate(context, COMMAND_LINE, hand_over=True)


def test_the_database_never_gives_one_key_to_who_has_the_other(deployment, monkeypatch):
    """Midway too, since PostgreSQL's files and log keep whatever it once held."""
    deployment.start(encryption_key=OLD_KEY)
    monkeypatch.setattr(rotation, "HAND_OVER_SECONDS", 0)
    monkeypatch.delattr(encryption_keys, "reseal")
    with pytest.raises(AttributeError):
        rotate(deployment, OLD_KEY, NEW_KEY)
    for key in (OLD_KEY, NEW_KEY):
        settings = settings_of(deployment, encryption_key=key)
        with pytest.raises(SaysoError, match="is unfinished"), open_context(settings):
            pass
    (server,) = deployment.rows(tables.processes)
    assert NEW_KEY.encode() not in server["handed_over"]


def test_a_server_paused_through_two_rotations_carries_on(deployment, monkeypatch):
    server, third_key = deployment.start(encryption_key=OLD_KEY), NEW_KEY.upper()
    server.enroll("ann").raise_for_status()
    monkeypatch.setattr(rotation, "HAND_OVER_SECONDS", cipher.STALE_SECONDS / 2)
    with deployment.transaction():  # or on SQLite it might be paused while it holds the lock
        server.process.send_signal(signal.SIGSTOP)
    rotate(deployment, OLD_KEY, NEW_KEY)
    rotate(deployment, NEW_KEY, third_key)
    server.process.send_signal(signal.SIGCONT)

    assert server.enroll("ben").status_code == 201
    assert outcome(server.verify("ann", "alice-9")) == ACCEPTED
    assert {row["key_id"] for row in deployment.rows(tables.takes)} == {Key(third_key).id}


def test_a_rotation_names_the_rows_that_it_cannot_read_and_finishes(deployment):
    takes = [Upload(name, audio_bytes(name)) for name in takes_of("alice")]
    with open_context(settings_of(deployment)) as context:
        enrolling.enrol(context, COMMAND_LINE, enrolling.EnrolRequest(Claim("ann"), takes))
    damage(deployment, tables.takes, position=1)
    damage(deployment, tables.fingerprints, serial=2)

    rotated = deployment.run("rotate-key", new_encryption_key=NEW_KEY)

    assert (rotated.returncode, "Traceback" in rotated.stderr) == (3, False)
    assert "fingerprints: speaker_id 'ann', serial 2" in rotated.stderr
    assert "takes: speaker_id 'ann'" in rotated.stderr
    assert [row["id"] for row in deployment.rows(tables.encryption_keys)] == [Key(NEW_KEY).id]
    assert sorted(row["serial"] for row in deployment.rows(tables.fingerprints)) == [1, 3]
    assert len(deployment.rows(tables.takes)) == 3


@pytest.mark.parametrize("hand_over", [True, False])
def test_an_interrupted_rotation_is_finished_by_the_next(tmp_path, monkeypatch, hand_over):
    settings = Settings(data_dir=tmp_path)
    takes = [Upload(name, audio_bytes(name)) for name in takes_of("alice")]
    monkeypatch.setattr(rotation, "HAND_OVER_SECONDS", 0)
    with open_context(settings) as context, monkeypatch.context() as crashing:
        enrolling.enrol(context, COMMAND_LINE, enrolling.EnrolRequest(Claim("ann"), takes))
        old = context.cipher.current
        crashing.delattr(encryption_keys, "reseal")
        with pytest.raises(AttributeError):
            rotation.rotate(context, COMMAND_LINE, hand_over=hand_over)

    with open_context(settings) as context:
        done = rotation.rotate(context, COMMAND_LINE, hand_over=hand_over)
    assert done.old_id == old.id == Key(done.retired_file.read_text().strip()).id
    assert done.new_id == Key(settings.encryption_key_file.read_text().strip()).id
    with open_context(settings) as context, context.database.read() as connection:
        assert len(context.voiceprints.takes(*enrolments.lacking(connection, ["any part"]))) == 3
