"""What release 0.1.0 (e09b9cf) stored opens whole, and its backup restores.

That release's server wrote the files in 0.1.0/, from the examples. Never make them again: they are
what users have. Alice and Bob are enrolled, a phrase of Bob's was deleted, and Carol was erased.
The site calibration is a copy of that release's own, since the examples are too few to fit one.
replies.json holds the API keys and that server's listings, without what changes by itself: a
speaker's lock, and the model version of a phrase.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import MetaData, insert, select

from app.storage import tables
from app.storage.database import Database
from app.storage.migrate import migrate
from benchmarks.disguises import at_speed
from core.verification.engine import Engine
from tests.conftest import DATABASES
from tests.harness import eventually, outcome
from tests.service.sounds import samples_of, saved

RELEASE = Path(__file__).with_name("0.1.0")
RECORDED = json.loads((RELEASE / "replies.json").read_text())
KEYS, REPLIES = RECORDED["keys"], RECORDED["replies"]
SETTINGS = {
    "encryption_key": "the encryption key of the first release",
    "admin_key": KEYS["admin"],
    "attempt_retention_days": 0,  # or these tests would fail once the data is a year old
    "audit_retention_days": 0,
}


def install(deployment):
    """Leaves the database as 0.1.0 did: on PostgreSQL, the same rows in that release's schema."""
    deployment.data_dir.mkdir()
    file = shutil.copy(RELEASE / "sayso.db", deployment.data_dir)
    if deployment.is_sqlite:
        return
    with (
        closing(Database.in_file(Path(file))) as old,
        old.read() as source,
        deployment.transaction() as target,
    ):
        migrate(target, "0001")
        schema = MetaData()
        schema.reflect(source, only=lambda name, _: name != "alembic_version")
        for table in schema.sorted_tables:
            for row in source.execute(select(table)).mappings():
                present = {name: value for name, value in row.items() if value is not None}
                target.execute(insert(table), present)
    Path(file).unlink()


def restore(deployment):
    restored = deployment.run("restore", RELEASE / "backup.db", "--keep-keys", **SETTINGS)
    assert (restored.returncode, restored.stderr) == (0, "")


@pytest.fixture(
    scope="module",
    params=[(database, how) for database in DATABASES for how in (install, restore)],
    ids=lambda param: f"{param[0]}-{param[1].__name__}",
)
def upgraded(request, deploy):
    database, prepare = request.param
    with deploy(database) as deployment:
        prepare(deployment)
        server = deployment.start(**SETTINGS)
        # Before any test adds to them.
        server.listings = {path: server.admin.get(path).json()["items"] for path in REPLIES}
        yield server


def within(new, old):
    """`new` without the fields that `old` lacks, since a reply may gain some."""
    if isinstance(old, dict):
        return {name: within(new[name], value) for name, value in old.items()}
    if isinstance(old, list):
        return [within(*pair) for pair in zip(new, old, strict=True)]
    return new


def stored_by_the_release(query):
    with closing(sqlite3.connect(f"{(RELEASE / 'sayso.db').as_uri()}?immutable=1", uri=True)) as db:
        return db.execute(query).fetchall()


@pytest.mark.parametrize("path", REPLIES)
def test_every_listing_says_what_it_said(upgraded, path):
    old = REPLIES[path]
    name = next(iter(old[0]))  # the id comes first
    kept = [item for item in upgraded.listings[path] if item[name] in {each[name] for each in old}]
    assert within(kept, old) == old


def test_the_owner_is_accepted_and_old_recordings_are_still_replays(upgraded):
    login = upgraded.client(KEYS["login"])
    assert outcome(upgraded.verify("alice", "alice-5", client=login)) == ("reject", "replay")
    assert outcome(upgraded.verify("alice", "alice-2", client=login)) == ("reject", "replay")
    assert outcome(upgraded.verify("alice", "alice-6", client=login)) == ("accept", None)
    assert outcome(upgraded.verify("alice", "bob-5", client=login)) == ("reject", "voice_mismatch")
    assert outcome(upgraded.verify("bob", "bob-4", phrase_id="pay")) == ("reject", "replay")
    assert outcome(upgraded.verify("bob", "bob-5", phrase_id="pay")) == ("accept", None)


def test_an_edited_copy_of_an_old_enrolment_take_becomes_a_replay(upgraded):
    def versions():
        return {row["fingerprint_version"] for row in upgraded.deployment.rows(tables.enrolments)}

    eventually(lambda: versions() == {2})
    faster = saved(at_speed(samples_of("alice-2"), 1.02))
    assert outcome(upgraded.verify("alice", faster)) == ("reject", "replay")
    assert (
        len(upgraded.deployment.rows(tables.fingerprints, speaker_id="alice", enrolled=True)) == 6
    )


def test_what_was_taken_away_stays_away(upgraded):
    assert outcome(upgraded.client(KEYS["leaked"]).get("/speakers")) == (401, "invalid_key")
    assert outcome(upgraded.client(KEYS["login"]).get("/speakers"))[0] == 403
    assert outcome(upgraded.verify("carol", "carol-4")) == (404, "not_enrolled")
    assert outcome(upgraded.verify("bob", "bob-5")) == (404, "not_enrolled")


def test_the_sites_noise_and_calibration_are_kept(upgraded):
    noisy = upgraded.verify("alice", "alice-7", noise="workshop")
    assert (outcome(noisy), noisy.json()["noise"]) == (("accept", None), "workshop")
    ((models_id, text),) = stored_by_the_release("SELECT models_id, calibration FROM calibrations")
    (row,) = upgraded.deployment.rows(tables.calibrations)
    assert (row["models_id"], row["calibration"]) == (models_id, text)


def test_the_sites_calibration_is_not_applied_to_new_models_and_the_service_says_so(upgraded):
    health = upgraded.admin.get("/health").json()
    assert health["model_version"] == Engine().model_version
    (warning,) = health["warnings"]
    assert "sayso calibrate" in warning
    assert warning in [line["message"] for line in upgraded.log_lines]


def test_the_report_and_the_export_open(upgraded):
    ((report_id, text),) = stored_by_the_release("SELECT id, report FROM reports")
    path, results = f"/admin/reports/{report_id}", json.loads(text)["results"]
    assert within(upgraded.admin.get(path).json()["results"], results) == results
    for form in ("csv", "html"):
        assert upgraded.admin.get(path, params={"format": form}).status_code == 200
    assert upgraded.admin.get("/speakers/alice/export").status_code == 200
