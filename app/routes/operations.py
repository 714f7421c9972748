"""Health and metrics."""

from typing import Literal

from fastapi import Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import BaseModel, Field

from app.routes import metrics
from app.routes.dependencies import ContextDep
from app.routes.guard import guarded_router

health = guarded_router(tag="Operations")
monitoring = guarded_router("metrics", tag="Operations")


class Liveness(BaseModel):
    status: Literal["ok"] = "ok"


class Readiness(Liveness):
    model_version: str
    warnings: list[str] = Field(description="For an admin; the service still works.")


@health.get("/health")
def check_readiness(context: ContextDep) -> Readiness:
    """200 if the models are loaded, the database takes a write and the encryption key fits it."""
    context.check_storage()
    return Readiness(
        model_version=context.engines.current.model_version, warnings=context.engines.warnings
    )


@health.get("/health/live")
async def check_liveness() -> Liveness:
    """200 while the process runs, even if the database is away."""
    return Liveness()


@monitoring.get("/metrics", response_class=PlainTextResponse)
def read_metrics() -> Response:
    """Prometheus metrics, summed over this replica's workers."""
    return Response(metrics.exposition(), media_type=CONTENT_TYPE_PLAIN_0_0_4)
