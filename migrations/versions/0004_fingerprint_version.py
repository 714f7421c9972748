"""The format of each enrolment's replay fingerprints, so that older ones can be renewed."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    column = sa.Column("fingerprint_version", sa.Integer(), nullable=False, server_default="1")
    op.add_column("enrolments", column)
