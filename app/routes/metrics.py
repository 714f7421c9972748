"""Prometheus metrics, which `sayso serve` has every worker write to one shared folder."""

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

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


def exposition() -> bytes:
    registry = CollectorRegistry()
    MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    return generate_latest(registry)
