"""Puts the routes together."""

from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from app import __version__
from app.console import add_console
from app.routes import evaluations, keys, methods, metrics, operations, speakers, trail, voice
from app.routes.observer import Observer
from app.routes.openapi import add_docs
from app.routes.problems import answer_with_problems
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

    app = FastAPIOffline(
        title="Sayso",
        version=__version__,
        description=DESCRIPTION,
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        # Its traces would carry paths and rejected values, and so speaker ids.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.context = context
    app.add_middleware(Observer)
    answer_with_problems(app)
    for router in ROUTERS:
        app.include_router(router)
    add_console(app)
    add_docs(app)
    metrics.start_at_zero(app, context.settings)
    return app
