"""Serves the API, recovers the jobs of lost workers, and updates the leaderboards."""

import gc
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import uvicorn

from mkb.errors import MkbError
from mkb.farm.boards.scorer import catch_up
from mkb.farm.queue.sweeper import Sweeper
from mkb.farm.storage.room import keep_reserve
from mkb.services.api.app import make_app
from mkb.services.api.backend import Backend
from mkb.services.api.connections import GRACE_S, ImpatientProtocol, allow_many_connections
from mkb.system.logs import surviving

_STOPPING_S = 5


def listen(host: str, port: int) -> socket.socket:
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        # asyncio turns off Nagle's algorithm, and its 40 ms stalls, only on a socket that names its protocol.
        return socket.socket(family, kind, protocol, socket.create_server(address[:2], family=family).detach())
    except OSError as error:
        raise MkbError(
            "cannot_listen", f"cannot listen on {host}:{port} ({error.strerror}); choose another --port or --host"
        ) from None


@contextmanager
def serving(backend: Backend, listener: socket.socket) -> Iterator[threading.Thread]:
    """Answers requests, in a thread, for the length of a block."""
    allow_many_connections()
    config = uvicorn.Config(
        make_app(backend),
        http=ImpatientProtocol,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        timeout_graceful_shutdown=2 * GRACE_S,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
    gc.freeze()  # A full collection would go through all that has been imported, and stall requests meanwhile.
    thread.start()
    database, notifier, settings = backend.database, backend.notifier, backend.settings
    # Each chore has its own thread, so that scoring a long history does not keep lapsed leases waiting.
    chores = (Sweeper(database, notifier).sweep, partial(catch_up, database, notifier), partial(keep_reserve, settings))
    ended = threading.Event()
    keepers = [
        threading.Thread(target=_repeat, args=[chore, settings.pulse_seconds, ended], daemon=True) for chore in chores
    ]
    for keeper in keepers:
        keeper.start()
    try:
        yield thread
    finally:
        server.should_exit = True
        ended.set()  # A temporary farm's database is deleted next.
        for each in (thread, *keepers):
            each.join(_STOPPING_S)


def _repeat(chore: Callable[[], None], seconds: float, ended: threading.Event) -> None:
    while not ended.wait(seconds):
        with surviving():
            chore()
