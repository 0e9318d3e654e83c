"""Answers every failure as {"error": {"code", "message"}}, or to a browser as a page."""

import json
import logging
from collections.abc import Callable, Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from mkb.errors import Fault, MkbError
from mkb.farm.schema import Refusal
from mkb.farm.storage.room import DiskFull

_STATUSES = {
    "unauthorized": 401,
    "forged": 403,
    "forbidden": 403,
    **dict.fromkeys(("unknown_job", "unknown_board", "not_found", "not_in_run"), 404),
    **dict.fromkeys(("key_reused", "run_closed", "run_in_progress", "different_run", "not_started"), 409),
    **dict.fromkeys(("nobody_offers", "not_publishable"), 409),
    "too_large": 413,
    **dict.fromkeys(("rate_limited", "queue_full", "quota_exceeded", "busy"), 429),
}

RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Refusal, "description": "The request is refused"},
    "5XX": {"model": Refusal, "description": "The farm has a fault; try again"},
}

_log = logging.getLogger(__name__)


class TryLater(Fault):
    def __init__(self, code: str, message: str, *, seconds: int) -> None:
        super().__init__(code, message)
        self.seconds = seconds


def status_of(error: MkbError) -> int:
    return _STATUSES.get(error.code, 503 if isinstance(error, Fault) else 422)


def install(app: FastAPI, page: Callable[[Request, int, str], Response]) -> None:
    """Installs the app's error handlers. `page` makes the answer for a browser, from a status and a message."""

    def refusal(
        request: Request, status: int, code: str, message: str, headers: Mapping[str, str] | None = None
    ) -> Response:
        if "text/html" in request.headers.get("Accept", "") and not request.url.path.startswith("/v1/"):
            return page(request, status, message[:2000].encode(errors="replace").decode())
        # The body is ASCII, because the message may quote input that has no UTF-8 form.
        body = json.dumps({"error": {"code": code, "message": message[:2000]}})
        return Response(body, status, headers, "application/json")

    @app.exception_handler(MkbError)
    async def ours(request: Request, error: MkbError) -> Response:
        status = status_of(error)
        if error.code == "disk_full":
            return refusal(request, status, error.code, DiskFull().message, {"Retry-After": "30"})
        if status == 503:  # The reason can name the farm's own hosts and users.
            _log.warning("%s", error)
            message = "the farm cannot do this at the moment, and its log says why; try again"
            return refusal(request, status, error.code, message, {"Retry-After": "1"})
        headers = {"Retry-After": str(error.seconds)} if isinstance(error, TryLater) else {}
        return refusal(
            request, status, error.code, error.message, {"WWW-Authenticate": "Bearer"} if status == 401 else headers
        )

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        if first["type"] == "json_invalid" or first["loc"] == ("body",):
            return refusal(request, 400, "bad_request", _NOT_JSON)
        _, *field = first["loc"]  # After `body`, `query` or `header`.
        return refusal(request, 422, "bad_request", f"{'.'.join(map(str, field))[:200]}: {first['msg']}")

    @app.exception_handler(HTTPException)
    async def frameworks(request: Request, error: HTTPException) -> Response:
        route = f"there is no {request.method} {request.url.path[:200]}; /openapi.json lists the routes"
        message = {400: _NOT_JSON, 404: route, 405: route}.get(error.status_code, error.detail)
        code = "too_large" if error.status_code == 413 else HTTPStatus(error.status_code).name.lower()
        return refusal(request, error.status_code, code, message, error.headers)

    @app.exception_handler(ClientDisconnect)
    async def left(request: Request, _: Exception) -> Response:
        return refusal(request, 400, "bad_request", "the body was cut short; send it again")

    @app.exception_handler(Exception)
    async def unexpected(request: Request, _: Exception) -> Response:
        return refusal(
            request, 500, "internal_error", "the farm failed, through no fault of the request; its log says why"
        )


_NOT_JSON = "the body must be a JSON object in UTF-8, sent with `Content-Type: application/json`"
