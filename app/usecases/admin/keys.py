"""API keys, and the one-time links that sign in to the console."""

import hashlib
import hmac
import secrets
from contextlib import suppress
from datetime import timedelta

from sqlalchemy import Connection

from app.errors import NotFoundError, UnauthorizedError
from app.runtime.context import Context
from app.schemas.keys import ApiKey, ConsoleSession, NewApiKey
from app.schemas.keys import KeyRequest as KeyRequest
from app.schemas.paging import Page, PageQuery
from app.storage import api_keys
from app.storage.private_files import read_secret, write_secret
from app.storage.schema import new_id, now
from app.usecases import audit
from app.usecases.callers import COMMAND_LINE, Caller
from core.verification.decision import stricter_rates
from core.verification.methods import Method

SIGN_IN_LINK_LIFE = timedelta(minutes=15)
CONSOLE_KEY_LIFE = timedelta(hours=12)
DEFAULT_URL = "http://127.0.0.1:8000"


def _digest(secret: str) -> str:
    """A fast hash is enough, since what is stored is the digest of 256 random bits."""
    return hashlib.sha256(secret.encode()).hexdigest()


def authenticate(context: Context, key: str, request_id: str) -> Caller:
    """Asks the database every time, so that a revoked key fails at once in every replica."""
    digest = _digest(key)
    configured = context.settings.admin_key
    if configured and hmac.compare_digest(digest, _digest(configured.get_secret_value())):
        return Caller("admin-key", request_id=request_id)
    with context.database.read() as connection:
        row = api_keys.find_valid(connection, digest)
    if row is None:
        raise UnauthorizedError(
            "invalid_key",
            "This key is unknown, expired or revoked. Ask an admin for another, or run "
            "`sayso create-key` on the server.",
        )
    return Caller(row["id"], frozenset(row["scopes"]), request_id, row["max_false_accept_rate"])


def _add_key(
    connection: Connection, caller: Caller, request: KeyRequest, *, from_sign_in: bool = False
) -> NewApiKey:
    made = NewApiKey(
        id=new_id(),
        name=request.name,
        scopes=sorted(set(request.scopes)),
        created_at=now(),
        expires_at=request.expires_at,
        max_false_accept_rate=request.max_false_accept_rate,
        revoked_at=None,
        key="sayso_" + secrets.token_urlsafe(32),
    )
    unshown = {"digest": _digest(made.key), "from_sign_in": from_sign_in}
    api_keys.add(connection, made.model_dump(exclude={"key"}) | unshown)
    audit.record(connection, caller, "create_key", detail=f"{made.id} {made.name}")
    return made


def create_key(context: Context, caller: Caller, request: KeyRequest) -> NewApiKey:
    with context.database.write() as connection:
        return _add_key(connection, caller, request)


def create_first_key(context: Context) -> str | None:
    """Makes an admin key and saves it in a private file, unless there has been a key before."""
    with context.database.alone() as connection:
        if context.settings.admin_key or api_keys.any_exist(connection):
            return None
        made = _add_key(connection, COMMAND_LINE, KeyRequest(name="first admin", scopes=["admin"]))
        write_secret(context.settings.admin_key_file, made.key)
    return made.key


def list_keys(context: Context, query: PageQuery) -> Page[ApiKey]:
    with context.database.read() as connection:
        rows, cursor = api_keys.page(connection, query.limit, query.cursor)
    return Page(items=[ApiKey.model_validate(row) for row in rows], next_cursor=cursor)


def revoke_key(context: Context, caller: Caller, key_id: str) -> None:
    with context.database.write() as connection:
        if not api_keys.revoke(connection, key_id):
            raise NotFoundError("unknown_key", "No key has this id. GET /admin/keys lists them.")
        audit.record(connection, caller, "revoke_key", detail=key_id)


def console_session(context: Context, caller: Caller) -> ConsoleSession:
    policy = context.engines.current.policy(Method(*context.settings.methods[0]))
    return ConsoleSession(
        key_id=caller.id,
        scopes=sorted(caller.scopes),
        min_takes=context.settings.min_takes,
        false_accept_rates=stricter_rates(policy),
    )


def note_served_url(context: Context, url: str) -> None:
    with suppress(OSError):  # with PostgreSQL, the data folder need not be writable
        write_secret(context.settings.served_url_file, url)


def create_sign_in_link(context: Context, url: str | None = None) -> str:
    """The token is in the fragment, which a browser sends to no server and no proxy's log."""
    served = context.settings.served_url_file
    url = url or (read_secret(served) if served.is_file() else DEFAULT_URL)
    token = secrets.token_urlsafe(32)
    with context.database.write() as connection:
        api_keys.add_sign_in_link(connection, _digest(token), now() + SIGN_IN_LINK_LIFE)
    return f"{url.rstrip('/')}/#sign-in={token}"


def sign_in(context: Context, token: str, request_id: str) -> NewApiKey:
    with context.database.write() as connection:
        if not api_keys.spend_sign_in_link(connection, _digest(token)):
            raise UnauthorizedError(
                "invalid_sign_in_link",
                "This link has been used or has expired. Run `sayso sign-in-link` on the server.",
            )
        caller = Caller("sign-in-link", request_id=request_id)
        request = KeyRequest(name="console", scopes=["admin"], expires_at=now() + CONSOLE_KEY_LIFE)
        return _add_key(connection, caller, request, from_sign_in=True)
