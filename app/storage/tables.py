"""The tables of speakers, attempts and keys."""

from typing import Any

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Double,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    Integer,
    LargeBinary,
    String,
    Table,
    Text,
    UniqueConstraint,
    false,
    text,
)

from app.storage import evaluation_tables  # noqa: F401 (makes the metadata complete)
from app.storage.schema import Timestamp, metadata, sealed_columns
from core.verification.replay.formats import VERSION

Id = String(32)
Name = String(128)


def _index_where_set(column: str) -> Index:
    """For paging through the rows with one value; rows with none cost it nothing."""
    is_set = text(f"{column} IS NOT NULL")
    return Index(None, column, "id", sqlite_where=is_set, postgresql_where=is_set)


def _owned_by_speaker(*, primary_key: bool = False) -> Column[str]:
    owner = ForeignKey("speakers.speaker_id", ondelete="CASCADE")
    return Column("speaker_id", Name, owner, primary_key=primary_key, nullable=False)


def _owned_by_enrolment() -> tuple[Any, ...]:
    """Encryption binds a row to its primary key, so that key names the person and the phrase."""
    return (
        Column("speaker_id", Name, primary_key=True),
        Column("phrase_id", Name, primary_key=True),
        Column("enrolment_id", Id, primary_key=True),
        ForeignKeyConstraint(
            ["speaker_id", "phrase_id", "enrolment_id"],
            ["enrolments.speaker_id", "enrolments.phrase_id", "enrolments.id"],
            ondelete="CASCADE",
        ),
    )


encryption_keys = Table(
    "encryption_keys",
    metadata,
    Column("id", String(16), primary_key=True),
    Column("current", Boolean, nullable=False),
)

processes = Table(
    "processes",
    metadata,
    Column("id", Id, primary_key=True),
    Column("seen_at", Timestamp, nullable=False),
    Column("handed_over", LargeBinary),  # encryption keys, which only this process can decrypt
    Column("padding", LargeBinary, nullable=False),  # to find out whether the disk has room
    *sealed_columns(),  # its public key
    info={"backup": False},
)

api_keys = Table(
    "api_keys",
    metadata,
    Column("id", Id, primary_key=True),
    Column("digest", String(64), nullable=False, unique=True),
    Column("name", Name, nullable=False),
    Column("scopes", JSON, nullable=False),
    Column("created_at", Timestamp, nullable=False),
    Column("expires_at", Timestamp),
    Column("revoked_at", Timestamp),
    Column("max_false_accept_rate", Double),
    Column("from_sign_in", Boolean, nullable=False, server_default=false()),  # goes once expired
)

sign_in_links = Table(
    "sign_in_links",
    metadata,
    Column("digest", String(64), primary_key=True),
    Column("expires_at", Timestamp, nullable=False),
    info={"backup": False},
)

speakers = Table(
    "speakers",
    metadata,
    Column("speaker_id", Name, primary_key=True),
    Column("subject", Id, nullable=False, unique=True),  # stands for the person after erasure
    Column("created_at", Timestamp, nullable=False),
    Column("last_used_at", Timestamp, nullable=False),
    Column("failures", Integer, nullable=False),
    Column("failed_at", Timestamp),
    Column("last_fingerprint", Integer, nullable=False),
    Column("failed_phrases", JSON, nullable=False, server_default="[]"),  # of each failure
    Column("suspended_at", Timestamp),
    Column("suspension_reason", Text),
)

consents = Table(
    "consents",
    metadata,
    Column("id", Id, primary_key=True),
    _owned_by_speaker(),
    Column("phrase_id", Name),  # null: all of their phrases
    Column("text", Text, nullable=False),
    Column("given_at", Timestamp, nullable=False),
    Index(None, "speaker_id"),
)

enrolments = Table(
    "enrolments",
    metadata,
    Column("id", Id, primary_key=True),
    _owned_by_speaker(),
    Column("phrase_id", Name, nullable=False),
    Column("enrolled_at", Timestamp, nullable=False),
    Column("model_version", Name, nullable=False),
    Column("takes", JSON, nullable=False),  # the quality of each
    Column("revision", Integer, nullable=False, server_default="0"),  # rises as added takes change
    Column("added_takes", JSON, nullable=False, server_default="[]"),  # their audio is in `takes`
    # The newest format in which its takes have fingerprints.
    Column("fingerprint_version", Integer, nullable=False, default=VERSION, server_default="1"),
    UniqueConstraint("speaker_id", "phrase_id"),
    UniqueConstraint("speaker_id", "phrase_id", "id"),
)

takes = Table(
    "takes",
    metadata,
    *_owned_by_enrolment(),
    Column("position", Integer, primary_key=True),
    *sealed_columns(),
)

voiceprint_parts = Table(
    "voiceprint_parts",
    metadata,
    *_owned_by_enrolment(),
    Column("part", String(64), primary_key=True),
    *sealed_columns(),
)

fingerprints = Table(
    "fingerprints",
    metadata,
    _owned_by_speaker(primary_key=True),
    Column("serial", Integer, primary_key=True),
    Column("enrolled", Boolean, nullable=False),  # an enrolment take, which is never forgotten
    *sealed_columns(),
)

attempts = Table(
    "attempts",
    metadata,
    Column("id", Id, primary_key=True),
    Column("created_at", Timestamp, nullable=False),
    Column("speaker_id", Name),
    Column("phrase_id", Name),
    Column("reference", Name),
    Column("decision", String(16), nullable=False),
    Column("reason", String(32)),
    Column("score", Double),
    Column("threshold", Double, nullable=False),
    Column("enhancer", String(32), nullable=False),
    Column("scorer", String(32), nullable=False),
    Column("noise", Name, nullable=False),
    Column("model_version", Name, nullable=False),
    Column("speech_seconds", Double, nullable=False),
    Column("snr_db", Double),
    Column("narrowband", Boolean, nullable=False),
    Column("label", String(16)),
    Column("scores", JSON, nullable=False),
    Column("evidence", JSON, nullable=False),
    Column("bandwidth_hz", Double),
    Column("false_accept_rate", Double),
    Column("api_key_id", Id),
    Column("learned", Boolean, nullable=False, server_default=false()),
    Index(None, "decision", "id"),
    # Lets /admin/eer count attempts without reading the table.
    Index(
        "ix_attempts_counted",
        *("id", "model_version", "enhancer", "scorer", "noise", "reason", "snr_db", "label"),
    ),
    *map(_index_where_set, ("speaker_id", "reference", "reason", "label")),
)

refusals = Table(
    "refusals",
    metadata,
    Column("id", Id, primary_key=True),
    Column("created_at", Timestamp, nullable=False),
    Column("code", String(64), nullable=False),
    Column("speaker_id", Name, ForeignKey("speakers.speaker_id", ondelete="CASCADE")),
    Column("phrase_id", Name),
    Column("reference", Name),
    Column("api_key_id", Id, nullable=False),
    Column("request_id", Name),
    Index(None, "speaker_id", "id"),
    _index_where_set("reference"),
    info={"backup": False},
)

idempotent_requests = Table(
    "idempotent_requests",
    metadata,
    Column("id", String(64), primary_key=True),  # a digest of the API key's id and the header
    _owned_by_speaker(),
    Column("digest", String(64), nullable=False),
    Column("reply", Text),
    Column("expires_at", Timestamp, nullable=False, index=True),
    info={"backup": False},
)

audit_events = Table(
    "audit_events",
    metadata,
    Column("id", Id, primary_key=True),
    Column("created_at", Timestamp, nullable=False),
    Column("action", String(32), nullable=False),
    Column("actor", Name, nullable=False),
    Column("request_id", Name),
    Column("subject", Id),
    Column("speaker_id", Name),
    Column("phrase_id", Name),
    Column("detail", Text),
    *map(_index_where_set, ("speaker_id", "subject", "request_id")),
)

erasures = Table(
    "erasures",
    metadata,
    Column("id", Id, primary_key=True),
    Column("subject", Id, nullable=False, index=True),
    Column("phrase_digest", String(64)),  # null: the whole person
)

# Those that a restore removed. Another may bring one back, but nothing that it had superseded.
rolled_back_enrolments = Table(
    "rolled_back_enrolments",
    metadata,
    _owned_by_speaker(primary_key=True),
    Column("phrase_id", Name, primary_key=True),
    Column("id", Id, primary_key=True),
    Column("revision", Integer, primary_key=True),
)

calibrations = Table(
    "calibrations",
    metadata,
    Column("models_id", Name, primary_key=True),
    Column("id", Id, nullable=False),
    Column("calibration", Text, nullable=False),
)

noises = Table(
    "noises",
    metadata,
    Column("name", Name, primary_key=True),
    Column("id", Id, nullable=False),
    Column("created_at", Timestamp, nullable=False),
    Column("dictionary", LargeBinary, nullable=False),
)
