"""Identifies a browser's team, and checks that a form came from one of our pages.

The cookie counts only on pages. /v1 takes only bearer tokens, so another site can do nothing there in a user's name.
"""

import hmac
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException

from mkb.errors import MkbError
from mkb.farm.accounts import sessions
from mkb.farm.accounts.teams import Caller
from mkb.frozen import digest
from mkb.services.api.backend import Farm

COOKIE = "mkb_session"

_MAX_FIELD_BYTES = 8 << 20  # As much as a body may have, so that a large kernel meets the kernel's limit first.


def csrf_token(secret: str) -> str:
    return digest("csrf", secret)


def give_cookie(request: Request, response: Response, secret: str) -> None:
    # Behind a TLS proxy, only the headers say what the browser sees.
    schemes = (request.url.scheme, request.headers.get("X-Forwarded-Proto", ""), request.headers.get("Origin", ""))
    secure = any(scheme.startswith("https") for scheme in schemes)
    response.set_cookie(COOKIE, secret, sessions.LIFETIME_S, httponly=True, samesite="lax", secure=secure)


async def _visitor(request: Request, farm: Farm) -> Caller:
    def look_up(secret: str) -> Caller | None:
        with farm.database.read() as tx:
            return sessions.signed_in(tx, secret)

    secret = request.cookies.get(COOKIE)
    if not secret or not (caller := await run_in_threadpool(look_up, secret)):
        raise MkbError("unauthorized", "this page is for a browser that has signed in; programs use the routes in /v1")
    request.state.visitor, request.state.csrf = caller, csrf_token(secret)
    farm.rates.admit(caller.team)
    return caller


async def _posted(request: Request) -> AsyncIterator[FormData]:
    try:
        form = await request.form(max_part_size=_MAX_FIELD_BYTES)
    except HTTPException as error:
        if error.status_code != 400:
            raise
        raise MkbError("bad_request", f"the form cannot be read: {error.detail}") from None
    try:
        secret, sent = request.cookies.get(COOKIE), str(form.get("csrf")).encode(errors="replace")
        # A neighbouring site can set our cookie, and so know the CSRF token. That site cannot forge this header.
        from_here = request.headers.get("Sec-Fetch-Site", "same-origin") == "same-origin"
        if not (secret and from_here and hmac.compare_digest(sent, csrf_token(secret).encode())):
            raise MkbError(
                "forged", "this form is out of date, or came from another site; reload its page and send it again"
            )
        yield form
    finally:
        await form.close()


Visitor = Annotated[Caller, Depends(_visitor)]
Posted = Annotated[FormData, Depends(_posted)]  # Every page route that changes anything takes this form.
