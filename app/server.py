"""`sayso serve`: one process that prepares the storage, and the workers that answer requests."""

import gc
import logging
import multiprocessing
import os
import signal
import socket
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TYPE_CHECKING

import uvicorn
from uvicorn.config import STARTUP_FAILURE

from app.jobs.launcher import running_jobs
from app.logs import configure_logs
from app.routes.protocol import KEEP_ALIVE_SECONDS, MAX_HEADER_BYTES, BoundedProtocol
from app.runtime.context import Context, open_context, open_existing_context
from app.settings import Settings, load_settings
from app.usecases.admin import keys, upkeep
from core.errors import SaysoError

if TYPE_CHECKING:
    from fastapi import FastAPI

log = logging.getLogger(__name__)

SHUTDOWN_SECONDS = 25
MIN_ADMIN_KEY_LENGTH = 24
TRY_AGAIN = 1  # a worker's exit status; at STARTUP_FAILURE, uvicorn stops all the others


def serve(host: str, port: int, workers: int) -> None:
    settings = load_settings()
    configure_logs(settings.log_level)
    # uvicorn raises SIGTERM again after its shutdown; that must unwind, not kill, this process.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with (
        _listen(host, port) as listener,
        _shared_metrics(),
        open_context(settings) as context,
        running_jobs(context),
    ):
        _prepare(context, _url(listener))
        if workers == 1:
            uvicorn.Server(_config(partial(_build_app, context, ExitStack()), 1)).run([listener])
        else:
            _supervise(context, listener, workers)


def _supervise(context: Context, listener: socket.socket, workers: int) -> None:
    from app.supervisor import Supervisor  # it imports the metrics; see `_build_app`

    def replacement() -> Callable[[], FastAPI]:
        return partial(_start_worker, context.child_settings(), failure_status=TRY_AGAIN)

    first = partial(_start_worker, context.settings, failure_status=STARTUP_FAILURE)
    supervisor = Supervisor(_config(first, workers), listener, replacement)
    supervisor.run()
    if any(worker.exitcode == STARTUP_FAILURE for worker in supervisor.processes):
        raise SaysoError("start_failed", "A worker could not start; the log above says why.")


def _config(factory: Callable[[], FastAPI], workers: int) -> uvicorn.Config:
    return uvicorn.Config(
        factory,
        factory=True,
        workers=workers,
        http=BoundedProtocol,
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        h11_max_incomplete_event_size=MAX_HEADER_BYTES,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        timeout_worker_healthcheck=30,
    )


def _start_worker(settings: Settings, *, failure_status: int) -> FastAPI:
    """Runs in each of several worker processes."""
    threading.Thread(target=_stop_with_supervisor, daemon=True).start()
    configure_logs(settings.log_level)
    try:
        with ExitStack() as resources:
            return _build_app(resources.enter_context(open_existing_context(settings)), resources)
    except SaysoError as error:
        log.error(error.detail, extra={"code": error.code})
        sys.exit(failure_status)


def _build_app(context: Context, resources: ExitStack) -> FastAPI:
    # Not before now: the metrics choose their store on import, and a supervisor needs no routes.
    from threadpoolctl import threadpool_limits

    from app.routes.application import create_app

    model_version = context.engines.current.model_version
    threadpool_limits(1)  # the matrices are small, and other cores belong to other workers
    resources.enter_context(upkeep.running(context))
    app = create_app(context, resources.pop_all())
    gc.freeze()  # or a full collection would walk every module in the middle of a request
    log.info("worker ready", extra={"model_version": model_version})
    return app


def _stop_with_supervisor() -> None:
    """A worker whose supervisor was killed would otherwise hold the port for ever."""
    if supervisor := multiprocessing.parent_process():
        supervisor.join()
        os.kill(os.getpid(), signal.SIGTERM)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server(
            (host, port), family=family, backlog=2048, dualstack_ipv6=host == "::"
        )
    except (OSError, ValueError) as error:  # the second, where there is no IPv6
        cause = getattr(error, "strerror", error)
        detail = f"Cannot listen on {host}:{port}: {cause}. Choose another --port or --host."
        raise SaysoError("cannot_listen", detail) from None


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = "localhost" if host in ("0.0.0.0", "::") else host
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@contextmanager
def _shared_metrics() -> Iterator[None]:
    with tempfile.TemporaryDirectory(prefix="sayso-metrics-") as folder:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        yield


def _prepare(context: Context, url: str) -> None:
    """Makes the first key and says how to get in; secrets only on a terminal."""
    settings = context.settings
    model_version = context.engines.current.model_version  # bad models stop the start here
    first_key = keys.create_first_key(context)
    keys.note_served_url(context, url)
    link = keys.create_sign_in_link(context, url) if sys.stdout.isatty() else None
    console = "`sayso sign-in-link` gives a link"
    log.info("listening", extra={"url": url, "model_version": model_version, "console": console})
    if first_key:
        log.info("admin key created", extra={"file": str(settings.admin_key_file)})
    if settings.admin_key and len(settings.admin_key) < MIN_ADMIN_KEY_LENGTH:
        log.warning("SAYSO_ADMIN_KEY is short enough to guess; use `openssl rand -base64 32`")
    if link:
        lines = [f"Console (one-time link): {link}", f"API docs: {url}/docs"]
        if first_key:
            lines.append(f"Admin key: {first_key} (also in {settings.admin_key_file})")
        print("", *lines, sep="\n  ", end="\n\n", flush=True)
