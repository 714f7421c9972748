"""Consents, added takes, suspensions, refused requests, and more about attempts and keys."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    _keep_every_consent()
    _add_refusals()

    op.add_column(
        "enrolments", sa.Column("revision", sa.Integer(), nullable=False, server_default="0")
    )
    op.add_column(
        "enrolments", sa.Column("added_takes", sa.JSON(), nullable=False, server_default="[]")
    )

    op.add_column(
        "speakers", sa.Column("failed_phrases", sa.JSON(), nullable=False, server_default="[]")
    )
    op.add_column("speakers", sa.Column("suspended_at", sa.DateTime()))
    op.add_column("speakers", sa.Column("suspension_reason", sa.Text()))

    op.add_column("attempts", sa.Column("bandwidth_hz", sa.Double()))
    op.add_column("attempts", sa.Column("false_accept_rate", sa.Double()))
    op.add_column("attempts", sa.Column("api_key_id", sa.String(32)))
    op.add_column("attempts", _flag("learned"))

    op.add_column("api_keys", sa.Column("max_false_accept_rate", sa.Double()))
    op.add_column("api_keys", _flag("from_sign_in"))
    op.execute("UPDATE api_keys SET from_sign_in = true WHERE expires_at IS NOT NULL")

    op.execute(
        "DELETE FROM idempotent_requests"
    )  # replies in the old form, two minutes from expiry
    op.drop_column("idempotent_requests", "attempt_id")

    _index_where_set("audit_events", "subject")
    _index_where_set("audit_events", "request_id")
    op.create_index("ix_erasures_subject", "erasures", ["subject"])


def _keep_every_consent() -> None:
    op.create_table(
        "consents",
        sa.Column("id", sa.String(32), nullable=False),
        sa.Column("speaker_id", sa.String(128), nullable=False),
        sa.Column("phrase_id", sa.String(128)),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("given_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["speaker_id"], ["speakers.speaker_id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_consents_speaker_id", "consents", ["speaker_id"])
    # The enrolment's id, so that an old backup's consent is the same row as the live one.
    op.execute(
        "INSERT INTO consents (id, speaker_id, phrase_id, text, given_at) "
        "SELECT id, speaker_id, phrase_id, consent, consent_at FROM enrolments "
        "WHERE consent IS NOT NULL"
    )
    op.drop_column("enrolments", "consent")
    op.drop_column("enrolments", "consent_at")


def _add_refusals() -> None:
    op.create_table(
        "refusals",
        sa.Column("id", sa.String(32), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("code", sa.String(64), nullable=False),
        sa.Column("speaker_id", sa.String(128)),
        sa.Column("phrase_id", sa.String(128)),
        sa.Column("reference", sa.String(128)),
        sa.Column("api_key_id", sa.String(32), nullable=False),
        sa.Column("request_id", sa.String(128)),
        sa.ForeignKeyConstraint(["speaker_id"], ["speakers.speaker_id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_refusals_speaker_id_id", "refusals", ["speaker_id", "id"])
    _index_where_set("refusals", "reference")


def _flag(name: str) -> sa.Column[bool]:
    return sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false())


def _index_where_set(table: str, column: str) -> None:
    is_set = sa.text(f"{column} IS NOT NULL")
    op.create_index(
        f"ix_{table}_{column}_id",
        table,
        [column, "id"],
        sqlite_where=is_set,
        postgresql_where=is_set,
    )
