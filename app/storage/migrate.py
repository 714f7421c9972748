"""Brings a database to the newest schema."""

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection, inspect

import migrations
from core.errors import SaysoError


def is_migrated(connection: Connection) -> bool:
    return inspect(connection).has_table("alembic_version")


def migrate(connection: Connection, revision: str = "head") -> None:
    """Runs inside the caller's transaction, so a crash leaves no half-made schema."""
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", migrations.__path__[0].replace("%", "%%"))
    try:
        command.upgrade(config, revision)
    except CommandError as error:
        raise SaysoError(
            "unknown_schema",
            f"The data was written by a newer Sayso, or by another program ({error}). "
            "Upgrade Sayso, or point it at another database.",
        ) from None
