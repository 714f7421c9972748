"""Keeps several workers running, whatever happens to one of them."""

import socket
import time
from collections.abc import Callable

import uvicorn
from prometheus_client.multiprocess import mark_process_dead
from uvicorn.supervisors import Multiprocess

SECONDS_BETWEEN_REPLACEMENTS = 5  # during an outage, each fails


class Supervisor(Multiprocess):
    """`replacement` gives the app factory for a worker that starts after the first ones."""

    def __init__(
        self,
        config: uvicorn.Config,
        listener: socket.socket,
        replacement: Callable[[], Callable[[], object]],
    ) -> None:
        super().__init__(config, [listener])
        self._replacement = replacement
        self._next_replacement = 0.0

    def handle_signals(self) -> None:
        """Runs twice a second, just before any worker is replaced."""
        self.config.app = self._replacement()
        super().handle_signals()

    def keep_subprocess_alive(self) -> None:
        before = {worker.pid for worker in self.processes}
        if time.monotonic() >= self._next_replacement:
            super().keep_subprocess_alive()
        for pid in before - {worker.pid for worker in self.processes}:
            mark_process_dead(pid)  # type: ignore[no-untyped-call]
            self._next_replacement = time.monotonic() + SECONDS_BETWEEN_REPLACEMENTS
