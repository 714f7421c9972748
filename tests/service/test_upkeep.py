"""Retention, and new models."""

from datetime import timedelta

import pytest

from app.runtime.context import open_context
from app.settings import Settings
from app.storage import enrolments, speakers, tables
from app.storage.schema import new_id, now
from app.usecases.admin import upkeep
from tests.core.model_sets import with_negated_ivectors
from tests.harness import eventually, outcome

ACCEPTED = ("accept", None)


@pytest.fixture(scope="module")
def other_models(tmp_path_factory):
    return with_negated_ivectors(tmp_path_factory.mktemp("models") / "set")


def test_new_models_make_nobody_enrol_again(deployment, other_models):
    def ivector_reply(server, speaker):
        return server.verify(speaker, "alice-9", enhancer="none", scorer="ivector").json()

    def parts_of(speaker):
        return {row["part"] for row in deployment.rows(tables.voiceprint_parts, speaker_id=speaker)}

    old = deployment.start(replay_check=False)
    old.enroll("idle").raise_for_status()
    old_parts = parts_of("idle")
    new = deployment.start(replay_check=False, models=other_models)
    eventually(lambda: "voiceprints derived" in new.log)
    assert len(parts_of("idle") - old_parts) == len(parts_of("idle")) == len(old_parts)

    old.enroll("active").raise_for_status()  # too late for the background, so on first use
    before, after = ivector_reply(old, "active"), ivector_reply(new, "active")
    assert before["model_version"] != after["model_version"]
    assert after["score"] == pytest.approx(before["score"], abs=0.02)  # mixed, it would be negative
    for server in (old, new):
        assert [outcome(server.verify(s, "alice-6")) for s in ("idle", "active")] == [ACCEPTED] * 2
    phrase = new.admin.get("/speakers/idle/phrases/default").json()
    assert phrase["model_version"] == after["model_version"]


def test_an_enrolment_that_cannot_be_derived_holds_up_no_other(tmp_path, caplog):
    with open_context(Settings(data_dir=tmp_path)) as context:
        ids = ["ann", "ben"]
        with context.database.write() as connection:
            for each in ids:
                speakers.lock_or_add(connection, each)
                details = {"enrolled_at": now(), "model_version": "older", "takes": []}
                enrolment = enrolments.Enrolment(each, each, "default")
                enrolments.add(connection, context.cipher, enrolment, details, [b"no audio"])

        def failures():
            return [record for record in caplog.records if record.levelname == "ERROR"]

        with upkeep.running(context):
            eventually(lambda: len(failures()) == len(ids))
    assert sorted(record.enrolment for record in failures()) == ids


def test_what_is_past_its_retention_is_deleted(deployment):
    server = deployment.start()
    for speaker in ("active", "unused"):
        server.enroll(speaker)
    recent = server.verify("active", "alice-9").json()["attempt_id"]
    server.stop()
    long_ago = now() - timedelta(days=31)
    copied = {table: deployment.rows(table)[0] for table in (tables.attempts, tables.audit_events)}
    with deployment.transaction() as connection:
        speakers.change(connection, "unused", last_used_at=long_ago)
        for table, row in copied.items():
            old = [{**row, "id": new_id(long_ago), "created_at": long_ago} for _ in range(1500)]
            connection.execute(table.insert(), old)

    days = {f"{kind}_retention_days": 30 for kind in ("attempt", "audit", "speaker")}
    server = deployment.start(**days)
    eventually(lambda: server.admin.get("/speakers/unused").status_code == 404)
    assert server.admin.get("/speakers/active").status_code == 200
    assert [row["id"] for row in deployment.rows(tables.attempts)] == [recent]
    events = server.admin.get("/admin/audit").json()["items"]
    assert [event["action"] for event in events] == ["erase", "enroll", "enroll", "create_key"]
    assert events[0]["actor"] == "retention"
