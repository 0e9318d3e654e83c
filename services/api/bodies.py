"""Bounds the memory that the bodies of requests and replies hold, however slowly clients send and read them."""

from contextlib import ExitStack

from fastapi import HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.security.utils import get_authorization_scheme_param
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mkb.errors import MkbError
from mkb.farm.accounts import sessions
from mkb.farm.accounts.teams import Caller
from mkb.farm.schema import MAX_TASK_BYTES
from mkb.services.api.backend import Backend
from mkb.services.api.sharing import Allowance
from mkb.services.api.web.visitors import COOKIE

MAX_BODY_BYTES = 8 << 20  # Room for the largest kernel, however JSON escapes it.
MAX_HELD_BYTES = 64 << 20  # Of one team.

_SMALL_BYTES = 64 << 10  # The server buffers this much for any connection.
_UPLOADS = ("/v1/tasks", "/v1/race-files")  # These routes ask for a token before they read, and write to disk.


class BoundedBodies:
    """A middleware that reads a large body only for a known team, and counts large bodies against that team.

    FastAPI would read a whole body before it looked at the token.
    """

    def __init__(self, app: ASGIApp, backend: Backend) -> None:
        self._app, self._backend = app, backend
        self._held = Allowance(MAX_HELD_BYTES, f"{MAX_HELD_BYTES >> 20} MiB of requests and replies under way")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, is_upload = Request(scope), scope["path"] in _UPLOADS
        limit = MAX_TASK_BYTES if is_upload else MAX_BODY_BYTES
        size = limit if "Transfer-Encoding" in request.headers else int(request.headers.get("Content-Length", 0))
        with ExitStack() as holds:
            try:
                if _SMALL_BYTES < size <= limit and not is_upload:
                    holds.enter_context(self._held.holding((await self._sender(request)).team, size))
            except MkbError as error:
                await _refuse(request, error, send)
                return
            await self._app(scope, _within(limit, size, receive), self._paced(request, holds, send))

    async def _sender(self, request: Request) -> Caller:
        def signed_in() -> Caller | None:
            with self._backend.database.read() as tx:
                return sessions.signed_in(tx, request.cookies.get(COOKIE, ""))

        if request.url.path.startswith("/v1/"):
            scheme, token = get_authorization_scheme_param(request.headers.get("Authorization"))
            return await self._backend.authenticate(token if scheme.lower() == "bearer" else None)
        if caller := await run_in_threadpool(signed_in):
            return caller
        raise MkbError("unauthorized", "a form of this size is for a browser that has signed in")

    def _paced(self, request: Request, holds: ExitStack, send: Send) -> Send:
        """Wraps `send`, so that a large reply counts against its team until the client has read nearly all of it."""
        refused = False

        async def paced(message: Message) -> None:
            nonlocal refused
            if message["type"] == "http.response.start":
                size = int(Headers(raw=message["headers"]).get("Content-Length", 0))
                caller = getattr(request.state, "caller", None) or getattr(request.state, "visitor", None)
                try:
                    if caller and size > _SMALL_BYTES:
                        holds.enter_context(self._held.holding(caller.team, size))
                except MkbError as error:
                    refused = True
                    await _refuse(request, error, send)
            if not refused:
                await _in_parts(message, send)

        return paced


def _within(limit: int, declared: int, receive: Receive) -> Receive:
    """Wraps `receive` with a limit on the body. Starlette's own limit does not answer in our error format."""
    received = 0

    async def limited() -> Message:
        nonlocal received
        if declared <= limit:
            message = await receive()
            received += len(message.get("body", b""))
            if received <= limit:
                return message
        raise HTTPException(413, f"the body of this request may have up to {limit >> 20} MiB; send less")

    return limited


async def _in_parts(message: Message, send: Send) -> None:
    """Sends a body in small parts, since the server waits for a slow reader only between messages."""
    body, start = message.get("body", b""), 0
    while len(body) - start > _SMALL_BYTES:
        await send({**message, "body": body[start : start + _SMALL_BYTES], "more_body": True})
        start += _SMALL_BYTES
    await send({**message, "body": body[start:]} if start else message)


async def _refuse(request: Request, error: MkbError, send: Send) -> None:
    response = await request.app.exception_handlers[MkbError](request, error)
    await response(request.scope, request.receive, send)
