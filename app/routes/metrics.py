"""Prometheus metrics, which `sayso serve` has every worker write to one shared folder."""

from itertools import product
from typing import get_args

from fastapi import FastAPI
from fastapi.routing import APIRoute, iter_route_contexts
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

from app.routes.codes import ERROR_CODES
from app.schemas.attempts import Reason
from app.settings import Settings

REQUESTS = Counter("sayso_requests", "Requests answered.", ["method", "route", "status"])
SECONDS = Histogram(
    "sayso_request_seconds",
    "Time from a request's headers to the end of its reply.",
    ["route"],
    buckets=(0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10),
)
VERIFICATIONS = Counter(
    "sayso_verifications", "Attempts decided.", ["decision", "reason", "enhancer", "scorer"]
)
ERRORS = Counter("sayso_errors", "Requests refused or failed, by the problem's code.", ["code"])
LOCKS = Counter("sayso_locks", "Attempts that locked a speaker out.")
QUEUE_LENGTH = Gauge(
    "sayso_queue_length", "Uploads waiting or being scored.", ["queue"], multiprocess_mode="livesum"
)
QUEUE_PLACES = Gauge(
    "sayso_queue_places", "The most that a queue holds.", ["queue"], multiprocess_mode="livesum"
)


def start_at_zero(app: FastAPI, settings: Settings) -> None:
    """Prometheus sees no increase in a series whose first sample is already 1."""
    for code in ERROR_CODES:
        ERRORS.labels(code)
    for route in iter_route_contexts(app.routes):
        if isinstance(route.original_route, APIRoute) and route.include_in_schema:
            SECONDS.labels(route.path)
            for method, status in product(
                route.methods or (), (route.status_code or 200, 500, 503)
            ):
                REQUESTS.labels(method, route.path, status)
    outcomes = [("accept", "none"), *product(("reject", "inconclusive"), get_args(Reason))]
    for outcome, pair in product(outcomes, settings.methods):
        VERIFICATIONS.labels(*outcome, *pair)


def exposition() -> bytes:
    registry = CollectorRegistry()
    MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    return generate_latest(registry)
