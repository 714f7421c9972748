"""Puts the routes together."""

import sys
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from typing import Any

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from starlette.formparsers import MultiPartParser

from app import __version__
from app.console import add_console
from app.routes import evaluations, keys, methods, operations, speakers, trail, voice
from app.routes.guard import MAX_FIELD_BYTES, SECURITY_SCHEME
from app.routes.observer import Observer
from app.routes.problems import Problem, answer_with_problems
from app.routes.work_queue import open_queues
from app.runtime.context import Context

ROUTERS = (
    voice.enrolling,
    voice.verifying,
    speakers.router,
    trail.router,
    evaluations.router,
    evaluations.uploading,
    methods.router,
    keys.router,
    keys.public,
    operations.health,
    operations.monitoring,
)

DESCRIPTION = """
Verifies a spoken passphrase, and keeps working in noise.

Enrol a speaker with three takes, then verify one recording at each login. Only
`decision == "accept"` authenticates. Keys, scores and reasons belong to your back end: never
pass them to the person speaking. A cloned voice is not detected, so use Sayso as a second factor.
"""


def create_app(context: Context, resources: ExitStack) -> FastAPI:
    """`resources` are closed once the last request is answered."""

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        app.state.queues = open_queues(context.settings)
        with resources:
            yield

    MultiPartParser.spool_max_size = sys.maxsize  # no upload is ever spooled to disk
    app = FastAPIOffline(
        title="Sayso",
        version=__version__,
        description=DESCRIPTION,
        lifespan=lifespan,
        redoc_url=None,
        redirect_slashes=False,
        swagger_ui_parameters={"validatorUrl": None},
        generate_unique_id_function=lambda route: route.name,
        form_limits={"max_fields": 100, "max_files": 100, "max_part_size": MAX_FIELD_BYTES},
        # Its traces would carry paths and rejected values, and so speaker ids.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.context = context
    app.add_middleware(Observer)
    answer_with_problems(app)
    for router in ROUTERS:
        app.include_router(router)
    add_console(app)
    _complete_openapi(app)
    return app


def _complete_openapi(app: FastAPI) -> None:
    """Adds what the guard and the error handlers do, which FastAPI cannot see."""
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        schema = generate()
        components = schema["components"]
        components["securitySchemes"] = {SECURITY_SCHEME: {"type": "http", "scheme": "bearer"}}
        components["schemas"]["Problem"] = Problem.model_json_schema()
        return schema

    app.openapi = openapi  # type: ignore[method-assign]
