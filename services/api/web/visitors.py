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


async def identify(request: Request, farm: Farm) -> Caller | None:
    """Returns whom the browser is signed in as, and notes it for the page."""

    def look_up(secret: str) -> Caller | None:
        with farm.database.read() as tx:
            return sessions.signed_in(tx, secret)

    secret = request.cookies.get(COOKIE)
    if not secret or not (caller := await run_in_threadpool(look_up, secret)):
        request.state.session = ""
        return None
    request.state.visitor, request.state.csrf = caller, csrf_token(secret)
    # The pages' scripts tell sessions apart by the first tag, and whose drafts are whose by the second. An admin's
    # draft may be of another team's kernel.
    request.state.session = digest("session", secret)[:16]
    request.state.owner = digest(f"{caller.team.id} {caller.admin} {caller.team.name}")[:16]
    return caller


async def _visitor(request: Request, farm: Farm) -> Caller:
    if not (caller := await identify(request, farm)):
        raise MkbError("unauthorized", "this page is for a browser that has signed in; programs use the routes in /v1")
    farm.rates.admit(caller.team)
    return caller


async def _form(request: Request) -> AsyncIterator[FormData]:
    try:
        form = await request.form(max_part_size=_MAX_FIELD_BYTES)
    except HTTPException as error:
        if error.status_code != 400:
            raise
        raise MkbError("bad_request", f"the form cannot be read: {error.detail}") from None
    try:
        yield form
    finally:
        await form.close()


_AnyForm = Annotated[FormData, Depends(_form)]


async def _of_this_session(request: Request, form: _AnyForm) -> FormData:
    secret, sent = request.cookies.get(COOKIE), str(form.get("csrf")).encode(errors="replace")
    # A neighbouring site can set our cookie, and so know the CSRF token. That site cannot forge this header.
    from_here = request.headers.get("Sec-Fetch-Site", "same-origin") == "same-origin"
    if not (secret and from_here and hmac.compare_digest(sent, csrf_token(secret).encode())):
        raise MkbError(
            "forged", "this form is out of date, or came from another site; reload its page and send it again"
        )
    return form


async def _of_this_site(request: Request, form: _AnyForm) -> FormData:
    # Over plain HTTP, a browser sends only the second header.
    site, origin = request.headers.get("Sec-Fetch-Site"), request.headers.get("Origin")
    from_here = site == "same-origin" if site else origin == f"{request.url.scheme}://{request.url.netloc}"
    return form if from_here else await _of_this_session(request, form)


Visitor = Annotated[Caller, Depends(_visitor)]
# Every page route that acts for a team takes this form, so that a tab of one session never acts in another.
Posted = Annotated[FormData, Depends(_of_this_session)]
PostedFromAnyTab = Annotated[FormData, Depends(_of_this_site)]  # For signing in and out.
