"""Checks the key, the length and the queue before a body is read, which `Depends` cannot."""

from collections.abc import Callable, Coroutine
from contextlib import nullcontext
from typing import Any

from anyio import current_time, move_on_after, to_thread
from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute
from fastapi.security.utils import get_authorization_scheme_param
from starlette.types import Message

from app import logs
from app.errors import TooLargeError, TooSlowError, UnauthorizedError
from app.routes.problems import documented
from app.routes.work_queue import QueueName
from app.usecases.admin import keys
from app.usecases.callers import Caller, Scope
from core.errors import SaysoError

SECURITY_SCHEME = "key"
MAX_FIELD_BYTES = 64 * 2**10
SLOWEST_BYTES_A_SECOND = 100_000  # each so many bytes earn an upload one more second

_NO_PLACE = nullcontext(lambda size: None)

Handler = Callable[[Request], Coroutine[Any, Any, Response]]


def guarded_router(
    *scopes: Scope, tag: str, max_bytes: int = MAX_FIELD_BYTES, queue: QueueName = "recordings"
) -> APIRouter:
    """Routes for keys with any of `scopes`, or for anyone if there are none.

    If the routes take uploads, each needs a place in `queue`.
    """
    security = {"security": [{SECURITY_SCHEME: [scope]} for scope in scopes]}

    class GuardedRoute(APIRoute):
        def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
            options["openapi_extra"] = security | (options.get("openapi_extra") or {})
            super().__init__(path, endpoint, **options)

        def get_route_handler(self) -> Handler:
            handle = super().get_route_handler()

            async def guarded(request: Request) -> Response:
                if scopes:
                    request.state.caller = caller = await _authenticate(request)
                    caller.require(*scopes, to="call this route")
                _check_path(request)
                declared = int(request.headers.get("content-length", 0))
                _check_size(declared, max_bytes)
                request.state.queue = request.app.state.queues[queue]
                is_upload = max_bytes > MAX_FIELD_BYTES and has_body(request)
                with request.state.queue.place() if is_upload else _NO_PLACE as make_room:
                    make_room(declared)
                    return await handle(_limited(request, max_bytes, make_room))

            return guarded

    refusals: dict[int | str, dict[str, Any]] = {
        "4XX": documented("Refused: `code` and `detail` say why."),
        "503": documented("Overloaded, or the database is away. See `Retry-After`."),
    }
    return APIRouter(route_class=GuardedRoute, tags=[tag], responses=refusals)


def has_body(request: Request) -> bool:
    headers = request.headers
    return int(headers.get("content-length", 0)) > 0 or "transfer-encoding" in headers


async def _authenticate(request: Request) -> Caller:
    scheme, key = get_authorization_scheme_param(request.headers.get("authorization"))
    if scheme.lower() != "bearer" or not key:
        raise UnauthorizedError("missing_key", "Send the header `Authorization: Bearer KEY`.")
    context = request.app.state.context
    return await to_thread.run_sync(keys.authenticate, context, key, logs.request_id.get())


def _check_path(request: Request) -> None:
    # Routing sees the decoded path, where the id "ann/lock" would unlock ann.
    if b"%2f" in request.scope["raw_path"].lower():
        raise SaysoError("invalid_request", "An id in a path must not hold a slash.")


def _check_size(size: int, max_bytes: int) -> None:
    if size > max_bytes:
        detail = f"This route takes at most {max_bytes:,} bytes. Send less, or compress the audio."
        raise TooLargeError("request_too_large", detail)


def _limited(request: Request, max_bytes: int, make_room: Callable[[int], None]) -> Request:
    """The same request, with a body that may be neither longer nor slower than allowed."""
    deadline = current_time() + request.app.state.context.settings.upload_seconds
    received = 0

    async def receive() -> Message:
        nonlocal received
        with move_on_after(deadline + received / SLOWEST_BYTES_A_SECOND - current_time()):
            message = await request.receive()
            received += len(message.get("body", b""))
            _check_size(received, max_bytes)
            make_room(received)
            return message
        raise TooSlowError("upload_too_slow", "The body did not arrive in time. Send it again.")

    return Request(request.scope, receive)
