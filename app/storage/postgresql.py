"""Connections to PostgreSQL: the forms of its URL, and a deadline for every answer."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import unquote

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import Format
from sqlalchemy import URL, Connection, Engine, create_engine, event
from sqlalchemy.engine import ExceptionContext

from app.storage.outages import WAIT_SECONDS

CONNECT_SECONDS = 3
ANSWER_SECONDS = WAIT_SECONDS + 1  # so that a wait for a lock ends with its own error
# libpq would cut a password at a slash, which those made with base64 often hold.
_URL = re.compile(r"[^:]+://(?:(?P<user>[^:/@]*)(?::(?P<password>[^@]*))?@)?(?P<rest>.*)")


class _DeadlineConnection(psycopg.Connection[Any]):
    """TCP cannot tell that a server is frozen, or that a pooler has queued the query."""

    answer_seconds: float | None = ANSWER_SECONDS

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        try:
            return super().wait(gen, interval, timeout or self.answer_seconds)
        except psycopg.OperationalError as error:
            if error.sqlstate is None:  # the server did not say this, and may still answer
                self.close()
            raise


@contextmanager
def without_deadline(connection: Connection) -> Iterator[None]:
    driver: Any = connection.connection.driver_connection
    driver.answer_seconds = None
    try:
        yield
    finally:
        driver.answer_seconds = ANSWER_SECONDS


def parse_url(text: str) -> URL:
    """Takes each form that libpq does. Raises ValueError for any other."""
    parts = _URL.fullmatch(text)
    try:
        given = conninfo_to_dict(f"postgresql://{parts['rest']}" if parts else text)
    except psycopg.ProgrammingError:
        raise ValueError from None  # its message may repeat the password
    options = {name: str(value) for name, value in given.items()}
    if parts:
        options |= {name: unquote(parts[name]) for name in ("user", "password") if parts[name]}
    if hosts := options.get("host", "").count(","):
        options.setdefault("target_session_attrs", "read-write")
        if "," not in options.get("port", ","):  # one for all hosts, which SQLAlchemy refuses
            options["port"] = ",".join([options["port"]] * (hosts + 1))
    user, password, name = (options.pop(key, None) for key in ("user", "password", "dbname"))
    if password and not user:  # a URL has no other place for it
        options["password"], password = password, None
    return URL.create("postgresql+psycopg", user, password, database=name, query=options)


def open_engine(url: URL, **pool: Any) -> Engine:
    # A server that vanishes without closing its connections must be noticed too.
    patience = {
        "connect_timeout": CONNECT_SECONDS,
        "tcp_user_timeout": 2 * WAIT_SECONDS * 1000,
        "keepalives_idle": WAIT_SECONDS,
        "keepalives_interval": 1,
    }
    engine = create_engine(url, **pool)

    @event.listens_for(engine, "do_connect")
    def connect(_dialect: object, _record: object, args: Any, given: dict[str, Any]) -> Any:
        options: dict[str, Any] = patience | given | {"autocommit": True, "client_encoding": "utf8"}
        connection = _DeadlineConnection.connect(*args, **options)
        connection.answer_seconds = CONNECT_SECONDS  # a full pooler accepts, and then says nothing
        # The keepalives free the locks of a replica whose machine has vanished.
        connection.execute(
            f"SET lock_timeout = '{WAIT_SECONDS}s'; SET tcp_keepalives_idle = {2 * WAIT_SECONDS};"
            "SET tcp_keepalives_interval = 2"
        )
        connection.answer_seconds = ANSWER_SECONDS
        return connection

    @event.listens_for(engine, "handle_error")
    def reconnect_if_read_only(context: ExceptionContext) -> None:
        """After a failover, only a new connection reaches the new primary."""
        if isinstance(context.original_exception, psycopg.errors.ReadOnlySqlTransaction):
            context.is_disconnect = True

    @event.listens_for(engine, "do_execute")
    def fetch_bytes_as_bytes(cursor: Any, statement: str, parameters: object, run: Any) -> None:
        if run and run.execution_options.get("binary"):  # hex text takes three times as long
            cursor.format = Format.BINARY

    return engine
