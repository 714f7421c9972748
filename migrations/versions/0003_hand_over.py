"""The hand-over of encryption keys, what a restore rolled back, and errors without names."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.drop_column("speakers", "reservations")
    op.drop_column("encryption_keys", "wrapped")
    op.create_table(
        "processes",
        sa.Column("id", sa.String(32), nullable=False),
        sa.Column("seen_at", sa.DateTime(), nullable=False),
        sa.Column("handed_over", sa.LargeBinary()),
        sa.Column("padding", sa.LargeBinary(), nullable=False),
        sa.Column("key_id", sa.String(16), nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["key_id"], ["encryption_keys.id"]),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "rolled_back_enrolments",
        sa.Column("speaker_id", sa.String(128), nullable=False),
        sa.Column("phrase_id", sa.String(128), nullable=False),
        sa.Column("id", sa.String(32), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["speaker_id"], ["speakers.speaker_id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("speaker_id", "phrase_id", "id", "revision"),
    )
    _forget_file_names()


def _forget_file_names() -> None:
    """An uploaded corpus's folders are named for people, and errors used to repeat them."""
    evaluations = sa.table(
        "evaluations", sa.column("id"), sa.column("source"), sa.column("error", sa.JSON())
    )
    failed = evaluations.select().where(
        evaluations.c.source == "upload", evaluations.c.error.is_not(None)
    )
    for row in op.get_bind().execute(failed).all():
        error = row.error | {"detail": "The details were not kept. Ask again to see them."}
        op.get_bind().execute(evaluations.update().filter_by(id=row.id).values(error=error))
