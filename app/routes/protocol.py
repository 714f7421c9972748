"""uvicorn's HTTP/1.1 connection, with limits on how long a client can keep it waiting.

The parser is h11, since httptools drops the body of a request that offers `Upgrade: h2c`.
"""

import asyncio
import os
from collections import OrderedDict
from enum import Enum, auto
from types import SimpleNamespace
from typing import ClassVar, cast

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol

MAX_HEADER_BYTES = 64 * 2**10
MAX_CONNECTIONS = 2048  # of one worker
KEEP_ALIVE_SECONDS = 75  # longer than a proxy's, so that the proxy is the one to hang up


class Phase(Enum):
    HEADERS = auto()  # from the connection's start, or from a later request's first byte
    BODY = auto()  # the route limits its time
    WORK = auto()
    UNWANTED_BODY = auto()  # of a request that has been refused
    UNREAD_REPLY = auto()
    IDLE = auto()


SECONDS_ALLOWED = {
    Phase.HEADERS: 10,
    Phase.UNWANTED_BODY: 30,
    Phase.UNREAD_REPLY: 30,  # without progress
    Phase.IDLE: KEEP_ALIVE_SECONDS + 1,  # uvicorn closes first, but waits for unsent bytes
}


class BoundedProtocol(H11Protocol):
    _open: ClassVar[OrderedDict[BoundedProtocol, None]] = OrderedDict()  # longest silent first
    _phase: Phase | None = None
    _timer: asyncio.TimerHandle | None = None
    _is_lingering = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._open[self] = None
        self._watch()
        # Half of the file descriptors stay free, for the database and for new connections.
        if len(self._open) > min(os.sysconf("SC_OPEN_MAX") // 2, MAX_CONNECTIONS):
            next(each for each in self._open if each._phase is not Phase.WORK)._drop()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._forget()

    def data_received(self, data: bytes) -> None:
        if self in self._open and not self._is_lingering:
            self._open.move_to_end(self)
            super().data_received(data)

    def handle_events(self) -> None:
        cycle = self.cycle
        super().handle_events()
        if self.cycle is not cycle:
            # uvicorn has no hook for how a reply ends its connection.
            outlet = SimpleNamespace(
                write=self.transport.write, is_closing=self.transport.is_closing, close=self._close
            )
            self.cycle.transport = cast(asyncio.Transport, outlet)
        self._watch()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._watch()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._watch()

    def resume_writing(self) -> None:
        super().resume_writing()
        self._watch()

    def send_400_response(self, msg: str) -> None:
        if self.conn.our_state in (h11.IDLE, h11.SEND_RESPONSE):
            super().send_400_response(msg)
        else:  # the request has had its reply
            self.transport.close()

    def _should_upgrade(self) -> bool:
        return False  # and without the two warnings that uvicorn would log for each request

    def _close(self) -> None:
        """Closes in stages while a body is on its way (RFC 9112, section 9.6).

        Closing with unread bytes resets the connection, and the client then loses the reply.
        """
        if self.conn.their_state is h11.SEND_BODY and not self.transport.is_closing():
            self._is_lingering = True
            self.transport.write_eof()
        else:
            self.transport.close()

    def _current_phase(self) -> Phase:
        if self.flow.write_paused:
            return Phase.UNREAD_REPLY
        if self.cycle is None:
            return Phase.HEADERS
        if self.conn.their_state is h11.SEND_BODY:
            return Phase.UNWANTED_BODY if self.cycle.response_complete else Phase.BODY
        if not self.cycle.response_complete:
            return Phase.WORK
        return Phase.HEADERS if self.conn.trailing_data[0] else Phase.IDLE

    def _watch(self) -> None:
        """Each phase has one deadline, so that sending a byte now and then gains no time."""
        if self in self._open and (phase := self._current_phase()) is not self._phase:
            self._phase = phase
            self._set_timer(SECONDS_ALLOWED.get(phase))

    def _set_timer(self, seconds: float | None) -> None:
        if self._timer:
            self._timer.cancel()
        if seconds:
            unsent = self.transport.get_write_buffer_size()
            self._timer = self.loop.call_later(seconds, self._time_out, seconds, unsent)

    def _time_out(self, seconds: float, unsent_before: int) -> None:
        if 0 < self.transport.get_write_buffer_size() < unsent_before:
            self._set_timer(seconds)
        else:
            self._drop()

    def _drop(self) -> None:
        self._forget()
        self.transport.abort()

    def _forget(self) -> None:
        self._open.pop(self, None)
        self._set_timer(None)
