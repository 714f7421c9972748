"""Speakers, enrolments, attempts, keys and the audit trail."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "api_keys",
        sa.Column("id", sa.String(32), nullable=False),
        sa.Column("digest", sa.String(64), nullable=False),
        sa.Column("name", sa.String(128), nullable=False),
        sa.Column("scopes", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("expires_at", sa.DateTime()),
        sa.Column("revoked_at", sa.DateTime()),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("digest"),
    )
    op.create_table(
        "attempts",
        sa.Column("id", sa.String(32), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("speaker_id", sa.String(128)),
        sa.Column("phrase_id", sa.String(128)),
        sa.Column("reference", sa.String(128)),
        sa.Column("decision", sa.String(16), nullable=False),
        sa.Column("reason", sa.String(32)),
        sa.Column("score", sa.Double()),
        sa.Column("threshold", sa.Double(), nullable=False),
        sa.Column("enhancer", sa.String(32), nullable=False),
        sa.Column("scorer", sa.String(32), nullable=False),
        sa.Column("noise", sa.String(128), nullable=False),
        sa.Column("model_version", sa.String(128), nullable=False),
        sa.Column("speech_seconds", sa.Double(), nullable=False),
        sa.Column("snr_db", sa.Double()),
        sa.Column("narrowband", sa.Boolean(), nullable=False),
        sa.Column("label", sa.String(16)),
        sa.Column("scores", sa.JSON(), nullable=False),
        sa.Column("evidence", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(
        "ix_attempts_counted",
        "attempts",
        ["id", "model_version", "enhancer", "scorer", "noise", "reason", "snr_db", "label"],
    )
    op.create_index("ix_attempts_decision_id", "attempts", ["decision", "id"])
    op.create_index(
        "ix_attempts_label_id",
        "attempts",
        ["label", "id"],
        sqlite_where=sa.text("label IS NOT NULL"),
        postgresql_where=sa.text("label IS NOT NULL"),
    )
    op.create_index(
        "ix_attempts_reason_id",
        "attempts",
        ["reason", "id"],
        sqlite_where=sa.text("reason IS NOT NULL"),
        postgresql_where=sa.text("reason IS NOT NULL"),
    )
    op.create_index(
        "ix_attempts_reference_id",
        "attempts",
        ["reference", "id"],
        sqlite_where=sa.text("reference IS NOT NULL"),
        postgresql_where=sa.text("reference IS NOT NULL"),
    )
    op.create_index(
        "ix_attempts_speaker_id_id",
        "attempts",
        ["speaker_id", "id"],
        sqlite_where=sa.text("speaker_id IS NOT NULL"),
        postgresql_where=sa.text("speaker_id IS NOT NULL"),
    )
    op.create_table(
        "audit_events",
        sa.Column("id", sa.String(32), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("action", sa.String(32), nullable=False),
        sa.Column("actor", sa.String(128), nullable=False),
        sa.Column("request_id", sa.String(128)),
        sa.Column("subject", sa.String(32)),
        sa.Column("speaker_id", sa.String(128)),
        sa.Column("phrase_id", sa.String(128)),
        sa.Column("detail", sa.Text()),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(
        "ix_audit_events_speaker_id_id",
        "audit_events",
        ["speaker_id", "id"],
        sqlite_where=sa.text("speaker_id IS NOT NULL"),
        postgresql_where=sa.text("speaker_id IS NOT NULL"),
    )
    op.create_table(
        "calibrations",
        sa.Column("models_id", sa.String(128), nullable=False),
        sa.Column("id", sa.String(32), nullable=False),
        sa.Column("calibration", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("models_id"),
    )
    op.create_table(
        "encryption_keys",
        sa.Column("id", sa.String(16), nullable=False),
        sa.Column("current", sa.Boolean(), nullable=False),
        sa.Column("wrapped", sa.LargeBinary()),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "erasures",
        sa.Column("id", sa.String(32), nullable=False),
        sa.Column("subject", sa.String(32), nullable=False),
        sa.Column("phrase_digest", sa.String(64)),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "noises",
        sa.Column("name", sa.String(128), nullable=False),
        sa.Column("id", sa.String(32), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("dictionary", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "sign_in_links",
        sa.Column("digest", sa.String(64), nullable=False),
        sa.Column("expires_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("digest"),
    )
    op.create_table(
        "speakers",
        sa.Column("speaker_id", sa.String(128), nullable=False),
        sa.Column("subject", sa.String(32), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("last_used_at", sa.DateTime(), nullable=False),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("failed_at", sa.DateTime()),
        sa.Column("reservations", sa.JSON(), nullable=False),
        sa.Column("last_fingerprint", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("speaker_id"),
        sa.UniqueConstraint("subject"),
    )
    op.create_table(
        "enrolments",
        sa.Column("id", sa.String(32), nullable=False),
        sa.Column("speaker_id", sa.String(128), nullable=False),
        sa.Column("phrase_id", sa.String(128), nullable=False),
        sa.Column("enrolled_at", sa.DateTime(), nullable=False),
        sa.Column("model_version", sa.String(128), nullable=False),
        sa.Column("takes", sa.JSON(), nullable=False),
        sa.Column("consent", sa.Text()),
        sa.Column("consent_at", sa.DateTime()),
        sa.ForeignKeyConstraint(["speaker_id"], ["speakers.speaker_id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("speaker_id", "phrase_id", "id"),
        sa.UniqueConstraint("speaker_id", "phrase_id"),
    )
    op.create_table(
        "fingerprints",
        sa.Column("speaker_id", sa.String(128), nullable=False),
        sa.Column("serial", sa.Integer(), nullable=False),
        sa.Column("enrolled", sa.Boolean(), nullable=False),
        sa.Column("key_id", sa.String(16), nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["key_id"], ["encryption_keys.id"]),
        sa.ForeignKeyConstraint(["speaker_id"], ["speakers.speaker_id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("speaker_id", "serial"),
    )
    op.create_table(
        "idempotent_requests",
        sa.Column("id", sa.String(64), nullable=False),
        sa.Column("speaker_id", sa.String(128), nullable=False),
        sa.Column("digest", sa.String(64), nullable=False),
        sa.Column("attempt_id", sa.String(32)),
        sa.Column("reply", sa.Text()),
        sa.Column("expires_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["speaker_id"], ["speakers.speaker_id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_idempotent_requests_expires_at", "idempotent_requests", ["expires_at"])
    op.create_table(
        "takes",
        sa.Column("speaker_id", sa.String(128), nullable=False),
        sa.Column("phrase_id", sa.String(128), nullable=False),
        sa.Column("enrolment_id", sa.String(32), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("key_id", sa.String(16), nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["key_id"], ["encryption_keys.id"]),
        sa.ForeignKeyConstraint(
            ["speaker_id", "phrase_id", "enrolment_id"],
            ["enrolments.speaker_id", "enrolments.phrase_id", "enrolments.id"],
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("speaker_id", "phrase_id", "enrolment_id", "position"),
    )
    op.create_table(
        "voiceprint_parts",
        sa.Column("speaker_id", sa.String(128), nullable=False),
        sa.Column("phrase_id", sa.String(128), nullable=False),
        sa.Column("enrolment_id", sa.String(32), nullable=False),
        sa.Column("part", sa.String(64), nullable=False),
        sa.Column("key_id", sa.String(16), nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["key_id"], ["encryption_keys.id"]),
        sa.ForeignKeyConstraint(
            ["speaker_id", "phrase_id", "enrolment_id"],
            ["enrolments.speaker_id", "enrolments.phrase_id", "enrolments.id"],
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("speaker_id", "phrase_id", "enrolment_id", "part"),
    )
    _create_evaluation_tables()


def _create_evaluation_tables() -> None:
    op.create_table(
        "evaluations",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("name", sa.String(128), nullable=False),
        sa.Column("source", sa.String(16), nullable=False),
        sa.Column("status", sa.String(16), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("ended_at", sa.DateTime()),
        sa.Column("error", sa.JSON()),
        sa.Column("plan", sa.JSON(), nullable=False),
        sa.Column("empty_report", sa.Text(), nullable=False),
        sa.Column("conditions", sa.Integer(), nullable=False),
    )
    op.create_index("ix_evaluations_status_id", "evaluations", ["status", "id"])
    op.create_table(
        "evaluation_tasks",
        sa.Column("evaluation_id", sa.String(32), primary_key=True),
        sa.Column("position", sa.Integer(), primary_key=True),
        sa.Column("starts", sa.Integer(), nullable=False),
        sa.Column("percent", sa.Integer(), nullable=False),
        sa.Column("results", sa.Text()),
        sa.ForeignKeyConstraint(["evaluation_id"], ["evaluations.id"]),
    )
    op.create_table(
        "corpus_chunks",
        sa.Column("evaluation_id", sa.String(32), primary_key=True),
        sa.Column("position", sa.Integer(), primary_key=True),
        sa.Column("key_id", sa.String(16), nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["key_id"], ["encryption_keys.id"]),
    )
    op.create_table(
        "job_workers",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("seen_at", sa.DateTime(), nullable=False),
    )
    op.create_table(
        "reports",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("heading", sa.Text(), nullable=False),
        sa.Column("report", sa.Text(), nullable=False),
    )
