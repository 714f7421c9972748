"""Every error as RFC 9457 problem JSON."""

import logging
import operator
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import iter_route_contexts
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from app import errors, logs
from app.routes.codes import ErrorCode
from core.errors import SaysoError

log = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"
STATUS_OF_ERROR: dict[type[SaysoError], int] = {
    errors.UnauthorizedError: 401,
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.TooSlowError: 408,
    errors.ConflictError: 409,
    errors.TooLargeError: 413,
    errors.LockedOutError: 429,
    errors.UnavailableError: 503,
}
FRAMEWORK_FAULTS = {
    404: ("no_such_route", "There is nothing at this path. The routes are listed at /docs."),
    405: ("method_not_allowed", "This path takes other methods. `Allow` lists them."),
}
MAX_FAULTS_NAMED = 5


class FaultyTake(BaseModel):
    take: int = Field(description="Counted from 1.")
    code: ErrorCode = Field(examples=["too_noisy"])
    detail: str


class Problem(BaseModel):
    type: str = "about:blank"
    title: str = Field(examples=["Not Found"])
    status: int = Field(examples=[404])
    code: ErrorCode = Field(description="Stable, for programs.", examples=["not_enrolled"])
    detail: str = Field(description="The cause and the remedy, for people.")
    request_id: str
    errors: list[FaultyTake] = Field(
        default=[], exclude_if=operator.not_, description="If takes are refused, each faulty one."
    )


def documented(description: str) -> dict[str, Any]:
    """An entry for a route's `responses`."""
    schema = {"$ref": "#/components/schemas/Problem"}
    return {"description": description, "content": {MEDIA_TYPE: {"schema": schema}}}


def problem(
    request: Request,
    status: int,
    code: str,
    detail: str,
    headers: Mapping[str, str] | None = None,
    takes: Sequence[FaultyTake] = (),
) -> Response:
    request.state.code = code  # for the log and the metrics
    title = HTTPStatus(status).phrase
    printable = detail.encode(errors="replace").decode()  # JSON input can hold lone surrogates
    body = Problem(
        title=title,
        status=status,
        code=code,
        detail=printable,
        request_id=logs.request_id.get(),
        errors=list(takes),
    )
    return Response(body.model_dump_json(), status, headers, MEDIA_TYPE)


def internal_error(request: Request) -> Response:
    detail = "Sayso failed. Its log has the cause, under this request's id."
    return problem(request, 500, "internal_error", detail)


def _refusal(request: Request, error: SaysoError) -> Response:
    kinds = (status for kind, status in STATUS_OF_ERROR.items() if isinstance(error, kind))
    status = next(kinds, 413 if error.code == "audio_too_large" else 422)
    headers = {}
    if isinstance(error, errors.RetryLaterError):
        headers["Retry-After"] = str(error.retry_after)
    if isinstance(error, errors.UnauthorizedError):
        headers["WWW-Authenticate"] = "Bearer"
    if isinstance(error, errors.UnavailableError) and error.__cause__:
        log.error(error.code, extra={"cause": str(error.__cause__)})
    faults = error.faults if isinstance(error, errors.FaultyTakesError) else ()
    takes = [FaultyTake(**vars(fault)) for fault in faults]
    return problem(request, status, error.code, error.detail, headers, takes)


def _describe(fault: Mapping[str, Any]) -> str:
    field = ".".join(map(str, fault["loc"][1:] or fault["loc"]))[:64]
    if fault["type"] == "extra_forbidden":
        return f"`{field}`: no such field here"
    return f"`{field}`: {fault['msg'].removeprefix('Value error, ')}"


def _allowed(request: Request) -> str:
    """FastAPI names the methods of only the first route that has the path."""
    routes = iter_route_contexts(request.app.routes)
    matching = [route for route in routes if route.path_regex.match(request.scope["path"])]
    methods = {method for route in matching for method in route.methods or ["GET"]}  # or a folder
    return ", ".join(sorted(methods | {"HEAD"} if "GET" in methods else methods))


async def _respond(request: Request, error: Exception) -> Response:
    if isinstance(error, SaysoError):
        return _refusal(request, error)
    if isinstance(error, RequestValidationError):
        faults = map(_describe, error.errors()[:MAX_FAULTS_NAMED])
        return problem(request, 422, "invalid_request", "; ".join(faults) + ". See /docs.")
    if isinstance(error, HTTPException):
        unreadable = ("malformed_request", f"{error.detail.rstrip('.')}. See /docs for the format.")
        code, detail = FRAMEWORK_FAULTS.get(error.status_code, unreadable)
        headers = {"Allow": _allowed(request)} if error.status_code == 405 else error.headers
        return problem(request, error.status_code, code, detail, headers)
    raise error


def answer_with_problems(app: FastAPI) -> None:
    for kind in (SaysoError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _respond)
