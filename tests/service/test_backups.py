"""Backups and restores. Most run in this process, beside a real server, to save a start each."""

import random
import signal
import sqlite3
import stat
import sys
from contextlib import closing

import pytest
from sqlalchemy import text

from app.runtime.context import open_context
from app.storage import backup_files, copying, tables
from app.usecases.admin import backups
from app.usecases.callers import COMMAND_LINE
from core.errors import SaysoError
from tests.harness import audio_bytes, outcome, takes_of
from tests.service.storage import damage, settings_of

ACCEPTED, REPLAY = ("accept", None), ("reject", "replay")
NOT_ENROLLED, ANOTHER_VOICE = (404, "not_enrolled"), ("reject", "voice_mismatch")


def back_up(deployment, name="backup.db"):
    with open_context(settings_of(deployment)) as context:
        backups.back_up(context, COMMAND_LINE, deployment.folder / name)
    return deployment.folder / name


def restore(deployment, file, key_file=None, **options):
    settings = settings_of(deployment)
    return backups.restore(settings, COMMAND_LINE, file, key_file, replace=True, **options)


def names_in(server, path):
    return [item["speaker_id"] for item in server.admin.get(path).json()["items"]]


@pytest.fixture(scope="module")
def elsewhere(deploy):
    """An older and a newer backup of an installation that is gone."""
    with deploy("sqlite") as lost:
        server = lost.start()
        lost.login = server.admin.post("/admin/keys", json={"scopes": ["manage"]}).json()
        for speaker in ("ann", "erased-person", "suspended"):
            server.enroll(speaker, consent="yes").raise_for_status()
        assert outcome(server.verify("ann", "alice-9")) == ACCEPTED
        lost.speakers = server.admin.get("/speakers").json()
        lost.older = back_up(lost, "older.db")

        assert outcome(server.verify("ann", "alice-8")) == ACCEPTED
        server.admin.delete("/speakers/erased-person").raise_for_status()
        server.admin.put("/speakers/suspended/lock", json={"reason": "fraud"}).raise_for_status()
        server.admin.delete(f"/admin/keys/{lost.login['id']}").raise_for_status()
        for speaker in ("later-person", "later"):
            server.enroll(speaker).raise_for_status()
        lost.newer = back_up(lost, "newer.db")
    lost.admin_key, lost.key_file = server.admin_key, lost.data_dir / "encryption.key"
    return lost


def test_a_restore_over_live_data_undoes_nothing_that_protects_someone(deployment):
    server, file = deployment.start(cached_voiceprints=1), deployment.folder / "backup?.db"
    for speaker in ("ann", "erased-person", "suspended", "invaded"):
        server.enroll(speaker).raise_for_status()
    server.enroll("ann", phrase_id="deleted").raise_for_status()
    server.verify("erased-person", "alice-9")
    key = server.admin.post("/admin/keys", json={"scopes": ["manage"]}).json()
    assert deployment.run("backup", file).returncode == 0

    server.admin.delete("/speakers/erased-person")
    server.admin.delete("/speakers/ann/phrases/deleted")
    server.admin.delete(f"/admin/keys/{key['id']}")
    server.admin.put("/speakers/suspended/lock", json={"reason": "fraud"})
    server.admin.post("/speakers/ann/consents", json={"text": "again"}).raise_for_status()
    server.enroll("invaded", takes_of("bob"), replace=True)
    assert outcome(server.verify("ann", "alice-9")) == ACCEPTED
    assert server.verify("ann", "bob-4").json()["attempts_remaining"] == 4
    before = server.admin.get("/speakers").json()
    assert "--replace" in deployment.run("restore", file).stderr
    restored = deployment.run("restore", file, "--replace")

    assert restored.stdout == (
        "Restored 3 speakers; left out 1 erased since.\n"
        "Left out 1 enrolments that have been replaced or changed since.\n"
    )
    assert server.admin.get("/speakers").json() == before
    assert names_in(server, "/admin/attempts") == ["ann", "ann", None]
    assert b"-person" not in deployment.stored_bytes()
    assert outcome(server.client(key["key"]).get("/speakers")) == (401, "invalid_key")
    assert outcome(server.verify("suspended", "alice-9")) == (403, "suspended")
    assert outcome(server.verify("invaded", "alice-9")) == ANOTHER_VOICE
    assert outcome(server.verify("invaded", "bob-4")) == ACCEPTED
    assert outcome(server.verify("ann", "alice-9")) == REPLAY
    assert outcome(server.verify("ann", "alice-6")) == ACCEPTED


def test_going_back_and_forward_again_loses_no_history_and_no_erasure(deployment):
    server = deployment.start()
    server.enroll("first").raise_for_status()
    oldest = back_up(deployment, "oldest.db")
    for speaker in ("ann", "erased-person", "invaded"):
        server.enroll(speaker).raise_for_status()
    server.enroll("ann", phrase_id="deleted").raise_for_status()
    newer = back_up(deployment, "newer.db")
    server.enroll("invaded", takes_of("bob"), replace=True).raise_for_status()
    assert outcome(server.verify("ann", "alice-9")) == ACCEPTED
    audited = names_in(server, "/admin/audit?speaker_id=ann")

    assert restore(deployment, oldest).outcome.later == 4
    assert outcome(server.verify("ann", "alice-6")) == NOT_ENROLLED
    assert server.admin.delete("/speakers/erased-person").status_code == 204
    assert outcome(server.admin.delete("/speakers/ann/phrases/deleted")) == NOT_ENROLLED
    restore(deployment, newer)

    assert names_in(server, "/admin/attempts") == ["ann"]
    assert names_in(server, "/admin/audit?speaker_id=ann") == audited
    assert b"-person" not in deployment.stored_bytes()
    assert outcome(server.verify("ann", "alice-6", phrase_id="deleted")) == NOT_ENROLLED
    assert outcome(server.verify("invaded", "alice-9")) == NOT_ENROLLED
    assert outcome(server.verify("ann", "alice-9")) == REPLAY
    assert outcome(server.verify("ann", "alice-6")) == ACCEPTED


def test_no_restore_revives_a_dropped_take(deployment):
    server, path = deployment.start(), "/speakers/ann/phrases/default/takes"
    server.enroll("ann").raise_for_status()
    server.admin.post(path, files={"file": audio_bytes("alice-4")}).raise_for_status()
    with_it = back_up(deployment, "with-the-take.db")
    restore(deployment, with_it)
    assert len(deployment.rows(tables.takes, speaker_id="ann")) == 4

    server.admin.delete(path).raise_for_status()
    assert restore(deployment, with_it).outcome.newer == 1
    assert len(deployment.rows(tables.takes, speaker_id="ann")) == 3
    assert outcome(server.verify("ann", "alice-4")) == REPLAY


def test_a_restore_into_a_new_database_revokes_its_keys_and_says_what_it_cannot_know(
    deployment, elsewhere
):
    file, key_file = elsewhere.older, elsewhere.key_file
    assert key_file.read_bytes().strip() not in file.read_bytes()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    (key,) = elsewhere.rows(tables.encryption_keys)
    assert key["id"] in deployment.run("restore", file).stderr
    assert list(deployment.data_dir.iterdir()) == []

    said = deployment.run("restore", file, "--key-file", key_file).stdout
    assert said.startswith("Restored 3 speakers.\nThis database cannot know what followed")
    assert "Its 2 API keys may have been revoked since" in said
    server = deployment.start()
    for old_key in (elsewhere.admin_key, elsewhere.login["key"]):
        assert outcome(server.client(old_key).get("/speakers")) == (401, "invalid_key")
    assert server.admin.get("/speakers").json() == elsewhere.speakers
    assert outcome(server.verify("ann", "alice-9")) == REPLAY
    assert outcome(server.verify("ann", "alice-6")) == ACCEPTED


def test_a_newer_backup_tells_a_new_database_what_it_did_not_know(deployment, elsewhere):
    restore(deployment, elsewhere.older, elsewhere.key_file, keep_keys=True)
    server = deployment.start(admin_key=elsewhere.admin_key)
    login = server.client(elsewhere.login["key"])
    assert outcome(login.delete("/speakers/later-person")) == NOT_ENROLLED
    assert outcome(server.verify("ann", "alice-6")) == ACCEPTED  # takes the serial of alice-8

    restore(deployment, elsewhere.newer, elsewhere.key_file)

    assert names_in(server, "/speakers") == ["ann", "later", "suspended"]
    assert b"-person" not in deployment.stored_bytes()
    assert outcome(login.get("/speakers")) == (401, "invalid_key")
    assert outcome(server.verify("suspended", "alice-9")) == (403, "suspended")
    assert [outcome(server.verify("ann", f"alice-{n}")) for n in (6, 8, 9)] == [REPLAY] * 3


def test_an_empty_backup_replaces_nobody(deployment, elsewhere):
    empty = back_up(deployment)
    with pytest.raises(SaysoError, match="exists"):
        back_up(deployment)
    restore(deployment, elsewhere.older, elsewhere.key_file)
    with pytest.raises(SaysoError, match="The backup has no speakers"):
        restore(deployment, empty)
    assert len(deployment.rows(tables.enrolments)) == 3


def test_rows_that_cannot_be_decrypted_are_named_and_the_rest_is_kept(
    deployment, elsewhere, deploy
):
    restore(deployment, elsewhere.older, elsewhere.key_file)
    whole, file = back_up(deployment, "whole.db"), deployment.folder / "backup.db"
    damage(deployment, tables.takes, speaker_id="suspended", position=1)
    damage(deployment, tables.fingerprints, speaker_id="ann", serial=2)

    written = deployment.run("backup", file)
    named = ["fingerprints: speaker_id 'ann', serial 2", "takes: speaker_id 'suspended', phrase"]
    assert (written.returncode, [name in written.stderr for name in named]) == (3, [True, True])
    with deploy("sqlite") as other:
        key = deployment.environment.get("SAYSO_ENCRYPTION_KEY")
        key = key or (deployment.data_dir / "encryption.key").read_text()
        restored = other.run("restore", file, encryption_key=key)
        assert (restored.returncode, named[1] in restored.stderr) == (3, True)
        assert {row["speaker_id"] for row in other.rows(tables.takes)} == {"ann", "erased-person"}

    restore(deployment, file)
    assert len(deployment.rows(tables.enrolments)) == 3  # one that still works is not removed
    restore(deployment, whole)
    assert restore(deployment, back_up(deployment, "mended.db")).damaged == []


def flipped(data, offset, bit=0):
    return data[:offset] + bytes([data[offset] ^ 1 << bit]) + data[offset + 1 :]


def with_a_bit_flipped_in(file, name, sought):
    with closing(sqlite3.connect(f"{file.as_uri()}?immutable=1", uri=True)) as database:
        query = "SELECT rootpage FROM sqlite_schema WHERE name = ?"
        (page,) = database.execute(query, [name]).fetchone()
    data = file.read_bytes()
    return flipped(data, data.index(sought, (page - 1) * 4096, page * 4096))


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda _: b"", "not from `sayso backup`"),
        (lambda _: b"text" * 999, "not a database"),
        (lambda file: file.read_bytes()[:20_000], "malformed"),
        (lambda file: with_a_bit_flipped_in(file, "sqlite_autoindex_takes_1", b"ann"), "takes"),
        (lambda file: with_a_bit_flipped_in(file, "consents", b"yes"), "consents has changed"),
    ],
)
def test_a_damaged_backup_is_refused_before_anything_is_made(
    sqlite_deployment, elsewhere, spoil, fault
):
    file = sqlite_deployment.folder / "backup.db"
    file.write_bytes(spoil(elsewhere.older))
    with pytest.raises(SaysoError, match=fault):
        restore(sqlite_deployment, file, elsewhere.key_file)
    assert list(sqlite_deployment.data_dir.iterdir()) == []


def test_no_flipped_bit_changes_a_backup_unnoticed(elsewhere, tmp_path):
    def plain_rows(file):
        with backup_files.reading(file, tmp_path) as backup:
            batches = (rows for t in copying.backed_up() for rows in copying.all_rows(backup, t))
            return [{**row, "sealed": None} for rows in batches for row in rows]

    data, file, rng = elsewhere.older.read_bytes(), tmp_path / "backup.db", random.Random(0)
    whole, refused = plain_rows(elsewhere.older), 0
    tables_end = 50 * 4096  # audio, which vouches for itself, fills the pages after the roots
    for offset in rng.sample([n for n in range(tables_end) if data[n]], 60):
        file.write_bytes(flipped(data, offset, rng.randrange(8)))
        try:
            assert plain_rows(file) == whole
        except SaysoError:
            refused += 1
    assert refused > 10


def test_no_backup_is_written_of_a_damaged_sqlite_file(sqlite_deployment, elsewhere):
    deployment, file = sqlite_deployment, sqlite_deployment.data_dir / "sayso.db"
    restore(deployment, elsewhere.older, elsewhere.key_file)
    whole = file.read_bytes()
    file.write_bytes(with_a_bit_flipped_in(file, "sqlite_autoindex_takes_1", b"ann"))
    with pytest.raises(SaysoError, match=r"is damaged: .*takes"):
        back_up(deployment)
    file.write_bytes(whole)
    with deployment.transaction() as connection:
        connection.execute(text("UPDATE speakers SET created_at = 'x' WHERE speaker_id = 'ann'"))
    with pytest.raises(SaysoError, match="unreadable: speakers: speaker_id 'ann'"):
        back_up(deployment)
    assert not (deployment.folder / "backup.db").exists()


KILLED_AT = """
import os, signal
from app.cli.main import main
from app.storage import {module}
{module}.{name} = lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL)
main()
"""


@pytest.mark.parametrize(
    ("command", "last_step"),
    [("backup", "private_files.os.link"), ("restore", "restoring.Restore._merge")],
)
def test_a_killed_command_leaves_no_copy(deployment, elsewhere, command, last_step):
    restore(deployment, elsewhere.older, elsewhere.key_file)
    arguments = [deployment.folder / "backup.db"]
    if command == "restore":
        arguments = [elsewhere.older, "--key-file", elsewhere.key_file, "--replace"]
    module, name = last_step.split(".", 1)
    deployment.command = [sys.executable, "-c", KILLED_AT.format(module=module, name=name)]

    assert deployment.run(command, *arguments).returncode == -signal.SIGKILL

    files = [file for file in deployment.folder.rglob("*") if file.is_file()]
    assert [
        file for file in files if not file.match("data/sayso.db*") and file.suffix != ".key"
    ] == []
    assert len(deployment.rows(tables.takes)) == 9
