"""Drops the connections of clients that stall.

uvicorn times only the silence after a reply, and one byte ends that. It waits for ever for headers, for a body and for
a reader, and buffers any amount of headers and of pipelined requests.
"""

import asyncio
import resource

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

# A client that keeps the API waiting must move this many bytes in each period.
PERIOD_S, LEAST_BYTES = 15.0, 16 << 10
MAX_HEADER_BYTES = 64 << 10
MAX_PIPELINED = 16
MAX_CONNECTIONS = 10_000
GRACE_S = 1  # For the requests that are under way when the API stops.


def allow_many_connections() -> None:
    """Raises this process's limit on open files, which is often 1,024, as far as the API needs and the system lets."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 2 * MAX_CONNECTIONS)), hard))


class ImpatientProtocol(HttpToolsProtocol):
    _in_request = False
    _was_waiting = False  # For the client, at the last check, and no request or reply has ended since.
    _moved = 0  # Bytes since the last check.
    _header_bytes = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._since, self._timer = self.loop.time(), self.loop.call_later(PERIOD_S, self._check)
        self._was_waiting = True
        # Half of the open files are left for all else.
        if len(self.connections) > min(MAX_CONNECTIONS, resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 2):
            self._make_room()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._moved += len(data)
        self._header_bytes += len(data)
        super().data_received(data)
        if self._header_bytes > MAX_HEADER_BYTES:
            self.send_400_response(f"A request's headers may have up to {MAX_HEADER_BYTES >> 10} KiB.")

    def resume_writing(self) -> None:
        self._moved += LEAST_BYTES  # The client has read most of a buffer that is larger than this.
        super().resume_writing()

    def on_message_begin(self) -> None:
        if len(self.pipeline) >= MAX_PIPELINED:
            raise ValueError("too many pipelined requests")  # The parser stops, and uvicorn closes the connection.
        self._in_request = True
        super().on_message_begin()

    def on_body(self, body: bytes) -> None:
        self._header_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._in_request, self._header_bytes = False, 0
        self._start_afresh()
        super().on_message_complete()

    def on_response_complete(self) -> None:
        self._start_afresh()
        super().on_response_complete()

    def shutdown(self) -> None:
        # A client repeats a request whose connection breaks. uvicorn would answer a waiting request with a bare 500.
        self.loop.call_later(GRACE_S, self._drop)
        super().shutdown()

    @property
    def _waits_for_client(self) -> bool:
        is_idle = self.cycle is None or self.cycle.response_complete
        expects_bytes = (self._in_request or is_idle) and not self.flow.read_paused
        return expects_bytes or self.transport.get_write_buffer_size() > 0

    def _start_afresh(self) -> None:
        self._was_waiting, self._since = False, self.loop.time()

    def _check(self) -> None:
        if self._was_waiting and self._waits_for_client and self._moved < LEAST_BYTES:
            self._drop()
        else:
            self._was_waiting, self._moved = self._waits_for_client, 0
            self._timer = self.loop.call_later(PERIOD_S, self._check)

    def _make_room(self) -> None:
        """Drops a tenth of the connections that the API waits for, oldest first, or else this new connection."""
        waiting = [each for each in self.connections if isinstance(each, ImpatientProtocol) and each._waits_for_client]
        for each in sorted(waiting, key=lambda each: each._since)[: len(waiting) // 10 + 1]:
            each._drop()

    def _drop(self) -> None:
        self.connections.discard(self)
        self.transport.abort()  # Closing would wait for the client to read what is buffered.
