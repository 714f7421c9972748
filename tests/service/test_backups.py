import stat

import pytest

from app.runtime.context import open_context
from app.settings import Settings
from app.storage import tables
from app.usecases.admin import backups
from app.usecases.callers import COMMAND_LINE
from core.errors import SaysoError
from tests.harness import outcome, takes_of

ACCEPTED = ("accept", None)


def test_a_restore_over_a_live_database_brings_back_nobody_who_was_erased(deployment):
    server, file = deployment.start(), deployment.folder / "backup?.db"
    for speaker, phrase in [("kept", "default"), ("kept", "deleted"), ("erased-person", "default")]:
        server.enroll(speaker, phrase_id=phrase).raise_for_status()
    server.verify("erased-person", "alice-9")
    key = server.admin.post("/admin/keys", json={"scopes": ["manage"]}).json()
    assert deployment.run("backup", file).returncode == 0

    server.admin.delete("/speakers/erased-person")
    server.admin.delete("/speakers/kept/phrases/deleted")
    server.admin.delete(f"/admin/keys/{key['id']}")
    server.enroll("kept", takes_of("bob"), replace=True)
    server.enroll("later-person")
    server.verify("later-person", "alice-9")
    assert "--replace" in deployment.run("restore", file).stderr
    restored = deployment.run("restore", file, "--replace")

    assert restored.stdout == "Restored 1 speakers; left out 1 erased since.\n"
    (speaker,) = server.admin.get("/speakers").json()["items"]
    assert [phrase["phrase_id"] for phrase in speaker["phrases"]] == ["default"]
    assert [row["speaker_id"] for row in deployment.rows(tables.attempts)] == [None, None]
    assert b"-person" not in deployment.stored_bytes()
    assert outcome(server.client(key["key"]).get("/speakers")) == (401, "invalid_key")
    assert outcome(server.verify("kept", "alice-9")) == ACCEPTED
    assert outcome(server.verify("kept", "alice-9")) == ("reject", "replay")


def test_a_restore_forgets_no_recording_failure_or_login(deployment):
    server, file = deployment.start(cached_voiceprints=1), deployment.folder / "backup.db"
    for speaker in ("ann", "ben"):
        server.enroll(speaker).raise_for_status()
    assert deployment.run("backup", file).returncode == 0
    assert outcome(server.verify("ann", "alice-9")) == ACCEPTED
    assert server.verify("ann", "bob-4").json()["attempts_remaining"] == 4
    before = server.admin.get("/speakers/ann").json()

    assert deployment.run("restore", file, "--replace").returncode == 0

    assert server.admin.get("/speakers/ann").json() == before
    assert outcome(server.verify("ben", "alice-9")) == ACCEPTED  # and pushes Ann out of the cache
    assert outcome(server.verify("ann", "alice-9")) == ("reject", "replay")
    assert outcome(server.verify("ann", "alice-6")) == ACCEPTED


def test_a_backup_names_its_key_and_restores_elsewhere_with_it(deployment, deploy):
    file = deployment.folder / "backup.db"
    with deploy("sqlite") as lost:
        old = lost.start()
        old.enroll("ann", consent="yes")
        old.verify("ann", "alice-9")
        speakers = old.admin.get("/speakers").json()
        (key,) = lost.rows(tables.encryption_keys)
        assert key["id"] in lost.run("backup", file).stdout
    key_file = lost.data_dir / "encryption.key"
    assert key_file.read_bytes().strip() not in file.read_bytes()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600

    assert key["id"] in deployment.run("restore", file).stderr
    assert deployment.run("restore", file, "--key-file", key_file).returncode == 0
    server = deployment.start(admin_key="unused")
    assert server.client(old.admin_key).get("/speakers").json() == speakers
    assert outcome(server.verify("ann", "alice-9")) == ("reject", "replay")
    assert outcome(server.verify("ann", "alice-6")) == ACCEPTED


@pytest.mark.parametrize("damage", [lambda _: b"", lambda _: b"text" * 999, lambda b: b[:20_000]])
def test_a_damaged_backup_is_refused(tmp_path, damage):
    file = tmp_path / "backup.db"
    with open_context(Settings(data_dir=tmp_path / "data")) as context:
        backups.back_up(context, COMMAND_LINE, file)
        with pytest.raises(SaysoError, match="exists"):
            backups.back_up(context, COMMAND_LINE, file)
        file.write_bytes(damage(file.read_bytes()))
        with pytest.raises(SaysoError, match="is damaged, or is not from"):
            backups.restore(context, COMMAND_LINE, file, None, replace=True)
