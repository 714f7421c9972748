"""What all tables share: the metadata, time stamps, ids and the columns of an encrypted row."""

import secrets
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import (
    Column,
    DateTime,
    Dialect,
    ForeignKey,
    LargeBinary,
    MetaData,
    String,
    TypeDecorator,
)

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)


class Timestamp(TypeDecorator[datetime]):
    """Aware in Python, and UTC without a zone in the database, since SQLite keeps none."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def now() -> datetime:
    return datetime.now(UTC)


def first_id_at(moment: datetime) -> str:
    """Sorts before every id made from `moment` on, and after every earlier one."""
    return f"{max((moment - EPOCH) // timedelta(microseconds=1), 0):016x}"


def new_id(moment: datetime | None = None) -> str:
    """Sorts by time, so that one index serves look-up, paging, date filters and retention."""
    return first_id_at(moment or now()) + secrets.token_hex(8)


def made_at(row_id: str) -> datetime:
    return EPOCH + timedelta(microseconds=int(row_id[:16], 16))


def sealed_columns() -> tuple[Column[Any], ...]:
    """The foreign key stops an encryption key from being retired while a row still needs it."""
    return (
        Column("key_id", String(16), ForeignKey("encryption_keys.id"), nullable=False),
        Column("sealed", LargeBinary, nullable=False),
    )
