"""API keys, and signing in to the console."""

from typing import Annotated

from fastapi import Query

from app import logs
from app.routes.dependencies import CallerDep, ContextDep
from app.routes.guard import guarded_router
from app.schemas.fields import Text
from app.schemas.keys import ApiKey, ConsoleSession, KeyRequest, NewApiKey, SignIn
from app.schemas.paging import Page, PageQuery
from app.usecases.admin import keys

router = guarded_router("admin", tag="Keys")
public = guarded_router(tag="Keys")
console = guarded_router("support", "manage", tag="Keys")


@router.post("/admin/keys", status_code=201)
def create_key(request: KeyRequest, context: ContextDep, caller: CallerDep) -> NewApiKey:
    return keys.create_key(context, caller, request)


@router.get("/admin/keys")
def list_keys(query: Annotated[PageQuery, Query()], context: ContextDep) -> Page[ApiKey]:
    return keys.list_keys(context, query)


@router.delete("/admin/keys/{key_id}", status_code=204)
def revoke_key(key_id: Text, context: ContextDep, caller: CallerDep) -> None:
    """Takes effect at once, in every replica. The key stays in the list, with `revoked_at`."""
    keys.revoke_key(context, caller, key_id)


@console.get("/console/session")
def get_console_session(context: ContextDep, caller: CallerDep) -> ConsoleSession:
    """What the console may offer to this key."""
    return keys.console_session(context, caller)


router.include_router(console)


@public.post("/console/sign-in", status_code=201)
def sign_in(request: SignIn, context: ContextDep) -> NewApiKey:
    """Exchanges the token of a one-time link for an admin key that lasts twelve hours."""
    return keys.sign_in(context, request.token, logs.request_id.get())
