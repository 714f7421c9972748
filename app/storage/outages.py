"""Why a database cannot do its work, in words that are safe to show to anyone."""

from enum import Enum

from sqlalchemy import exc

from app.errors import UnavailableError

WAIT_SECONDS = 5  # for a connection or a lock, before the database counts as unavailable
START_UP_WAIT_SECONDS = 600  # for another replica's migration


class Outage(Enum):
    AWAY = "The database is not answering. Try again shortly."
    BUSY = "The database is locked by other work. Try again shortly."
    READ_ONLY = "The database is read-only. Make it writable, or point Sayso at the primary."
    FULL = "The database cannot write: its disk is full or failing. Free some space."


# By PostgreSQL's SQLSTATE, and by SQLite's name for the error.
_OUTAGES = {
    "25006": Outage.READ_ONLY,
    "53100": Outage.FULL,
    "55P03": Outage.BUSY,
    "58030": Outage.FULL,
    "SQLITE_BUSY": Outage.BUSY,
    "SQLITE_FULL": Outage.FULL,
    "SQLITE_IOERR": Outage.FULL,
    "SQLITE_READONLY": Outage.READ_ONLY,
}


class OutageError(UnavailableError):
    def __init__(self, outage: Outage) -> None:
        super().__init__("database_unavailable", outage.value)
        self.outage = outage


def outage_of(error: exc.SQLAlchemyError) -> Outage | None:
    """None if the fault lies with the statement or the data."""
    cause = getattr(error, "orig", None)
    code = getattr(cause, "sqlstate", None) or getattr(cause, "sqlite_errorname", "")
    if outage := _OUTAGES.get("_".join(code.split("_")[:2])):
        return outage
    is_away = isinstance(error, exc.OperationalError | exc.InterfaceError | exc.TimeoutError)
    return Outage.AWAY if is_away else None
