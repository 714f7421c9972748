"""Checks the key, the query, the length and the queue before a body is read.

`Depends` cannot: FastAPI reads the body first.
"""

from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from anyio import CancelScope, current_time, to_thread
from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.routing import APIRoute
from fastapi.security.utils import get_authorization_scheme_param
from starlette.datastructures import FormData
from starlette.requests import ClientDisconnect
from starlette.types import Message

from app import logs
from app.errors import TooLargeError, TooSlowError, UnauthorizedError
from app.routes.bodies import MAX_FIELD_BYTES, has_body, read_form, read_json, read_nothing
from app.routes.inputs import Fields, invalid
from app.routes.problems import documented
from app.routes.work_queue import QueueName, WorkQueue
from app.schemas.keys import Scope
from app.usecases.admin import keys
from app.usecases.callers import Caller

SECURITY_SCHEME = "key"
SLOWEST_BYTES_A_SECOND = 100_000  # each so many bytes earn an upload one more second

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
            query, form = Fields.of_query(self), Fields.of_form(self)
            takes_body = self.body_field is not None

            async def guarded(request: Request) -> Response:
                if scopes:
                    request.state.caller = caller = await _authenticate(request)
                    caller.require(*scopes, to="call this route")
                _check_path(request)
                query.check(request.query_params)
                declared = int(request.headers.get("content-length", 0))
                work: WorkQueue = request.app.state.queues[queue]
                request.state.queue = work
                if form is None and not has_body(request):
                    return await handle(request)
                if form is None:
                    _check_size(declared, MAX_FIELD_BYTES)
                    limited = _LimitedRequest(request, MAX_FIELD_BYTES, CancelScope())
                    with limited.reading():
                        await (read_json if takes_body else read_nothing)(limited)
                    return await handle(limited)
                _check_size(declared, max_bytes)
                with work.admit(declared) as arrival:
                    count = partial(work.count, arrival)
                    limited = _LimitedRequest(request, max_bytes, arrival.reading, count)
                    with limited.reading():
                        limited.keep(await read_form(limited, form))
                    work.place(arrival)
                    return await handle(limited)

            return guarded

    refusals: dict[int | str, dict[str, Any]] = {
        "4XX": documented("Refused: `code` and `detail` say why."),
        "503": documented("Overloaded, or the database is away. See `Retry-After`."),
    }
    return APIRouter(route_class=GuardedRoute, tags=[tag], responses=refusals)


async def _authenticate(request: Request) -> Caller:
    scheme, key = get_authorization_scheme_param(request.headers.get("authorization"))
    if scheme.lower() != "bearer" or not key:
        raise UnauthorizedError("missing_key", "Send the header `Authorization: Bearer KEY`.")
    context = request.app.state.context
    return await to_thread.run_sync(keys.authenticate, context, key, logs.request_id.get())


def _check_path(request: Request) -> None:
    # Routing sees the decoded path, where the id "ann/lock" would unlock ann.
    if b"%2f" in request.scope["raw_path"].lower():
        raise invalid("An id in a path must not hold a slash.")


def _check_size(size: int, max_bytes: int) -> None:
    if size > max_bytes:
        detail = f"This route takes at most {max_bytes:,} bytes. Send less, or compress the audio."
        raise TooLargeError("request_too_large", detail)


class _LimitedRequest(Request):
    """The same request, with a body that may be neither longer nor slower than allowed."""

    def __init__(
        self,
        request: Request,
        max_bytes: int,
        cancel_scope: CancelScope,
        count: Callable[[int], None] = lambda received: None,
    ) -> None:
        deadline = current_time() + request.app.state.context.settings.upload_seconds
        cancel_scope.deadline = deadline
        received = 0

        async def receive() -> Message:
            nonlocal received
            message = await request.receive()
            received += len(message.get("body", b""))
            _check_size(received, max_bytes)
            count(received)
            cancel_scope.deadline = deadline + received / SLOWEST_BYTES_A_SECOND
            return message

        super().__init__(request.scope, receive)
        self._cancel_scope = cancel_scope

    @contextmanager
    def reading(self) -> Iterator[None]:
        try:
            with self._cancel_scope:
                yield
                return
        except ClientDisconnect:
            raise HTTPException(400, "The body was cut off.") from None
        raise TooSlowError("upload_too_slow", "The body did not arrive in time. Send it again.")

    def keep(self, form: FormData) -> None:
        """FastAPI then gets this form, and does not read the body again."""
        self._form = form
