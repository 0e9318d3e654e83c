"""The pages that sign a browser in with a team's token, and sign it out."""

import re

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import JSONResponse

from mkb.farm.accounts import sessions
from mkb.services.api.backend import Farm
from mkb.services.api.web.rendering import render, see_other
from mkb.services.api.web.visitors import COOKIE, PostedFromAnyTab, Visitor, csrf_token, give_cookie, identify

router = APIRouter()

_OUR_PATH = re.compile(r"/(?![/\\])[!-~]*")  # To a browser, two slashes of either kind begin another site's name.
_SIGNED_OUT = "signed-out."  # Begins the cookie of a browser that has signed out, and whose drafts must go.


@router.get("/session")
async def get_session(request: Request, _: Visitor) -> Response:
    """Tells a page which session the browser is in now."""
    return JSONResponse(request.state.session, headers={"Cache-Control": "no-store"})


@router.get("/sign-in", dependencies=[Depends(identify)])
def show_sign_in(request: Request, next: str = "/") -> Response:
    return _form(request, next)


@router.post("/sign-in", dependencies=[Depends(identify)])
def sign_in(request: Request, form: PostedFromAnyTab, farm: Farm) -> Response:
    token, onward = str(form.get("token", "")).strip(), str(form.get("next", ""))
    with farm.database.write() as tx:
        if secret := token.isascii() and sessions.sign_in(tx, token):
            sessions.sign_out(tx, request.cookies.get(COOKIE, ""))
    if not secret:
        return _form(request, onward, problem="That token is wrong, or has been revoked.")
    response = see_other(onward if _OUR_PATH.fullmatch(onward) else "/")
    give_cookie(request, response, secret)
    return response


@router.post("/sign-out")
def sign_out(request: Request, _: PostedFromAnyTab, farm: Farm) -> Response:
    with farm.database.write() as tx:
        sessions.sign_out(tx, request.cookies.get(COOKIE, ""))
    response = see_other("/sign-in")
    # Every tab now loads the form, and with no cookie each would be given its own.
    give_cookie(request, response, _SIGNED_OUT + sessions.new_secret())
    return response


def _form(request: Request, onward: str, problem: str | None = None) -> Response:
    """Returns the sign-in form.

    A new browser gets a cookie with no session, to tie the form to. Signing in replaces that cookie.
    """
    secret = request.cookies.get(COOKIE) or sessions.new_secret()
    values = {"csrf": csrf_token(secret), "next": onward, "signed_out": secret.startswith(_SIGNED_OUT)}
    response = render(request, "sign_in", 403 if problem else 200, problem=problem, **values)
    if not request.cookies.get(COOKIE):
        give_cookie(request, response, secret)
    return response
