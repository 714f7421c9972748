"""Gives every request an id, a line in the log and a count in the metrics."""

import logging
import re
import secrets
import time
from http import HTTPMethod

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app import logs
from app.routes import metrics
from app.routes.problems import internal_error

log = logging.getLogger(__name__)

USABLE_ID = re.compile(r"[A-Za-z0-9][\w.:-]{0,63}", re.ASCII)


class Observer:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        offered = Headers(scope=scope).get("x-request-id", "")
        request_id = offered if USABLE_ID.fullmatch(offered) else secrets.token_hex(12)
        logs.request_id.set(request_id)
        started = time.perf_counter()
        status = 0

        async def send_observed(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                headers = MutableHeaders(scope=message)
                headers["X-Request-ID"] = request_id
                headers["X-Content-Type-Options"] = "nosniff"
                headers.setdefault("Cache-Control", "no-store")
            await send(message)

        try:
            await self._app(scope, receive, send_observed)
        except Exception:
            log.exception("request failed")
            if not status:
                await internal_error(Request(scope))(scope, receive, send_observed)
        finally:
            _record(scope, status, time.perf_counter() - started)


def _record(scope: Scope, status: int, seconds: float) -> None:
    # The route's pattern, not the path: a path holds ids that a log could never erase.
    route = getattr(scope.get("route"), "path", "") or "other"
    method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
    metrics.REQUESTS.labels(method, route, status).inc()
    metrics.SECONDS.labels(route).observe(seconds)
    state = scope.get("state", {})
    facts = {"method": method, "route": route, "status": status, "ms": round(seconds * 1000, 1)}
    if "caller" in state:
        facts["caller"] = state["caller"].id
    if "code" in state:
        facts["code"] = state["code"]
        metrics.ERRORS.labels(state["code"]).inc()
    routine = status == 200 and route.startswith("/health")
    log.log(logging.DEBUG if routine else logging.INFO, "request", extra=facts)
