"""Renders templates as responses."""

from functools import cache
from http import HTTPStatus
from importlib.resources import files
from urllib.parse import urlencode

import jinja2
from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from mkb.frozen import digest
from mkb.reports.html import environment

STATIC_PACKAGES = ("mkb.services.api.web", "mkb.reports")

_HEADERS = {
    # Pages quote users' text. The charts place their parts with style attributes, and nothing else is inline.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; style-src-attr 'unsafe-inline'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def render(request: Request, template: str, status: int = 200, **values: object) -> HTMLResponse:
    """Returns a page rendered from a template.

    The template also gets `visitor` and `csrf`, if the request has shown who it is from.
    """
    known = {name: getattr(request.state, name, None) for name in ("visitor", "csrf")}
    page = _templates().get_template(f"{template}.html.j2").render(known | values, path=request.url.path)
    return HTMLResponse(page, status, _HEADERS)


def see_other(path: str) -> RedirectResponse:
    return RedirectResponse(path, HTTPStatus.SEE_OTHER)


def link(path: str, **query: object) -> str:
    given = urlencode({name: value for name, value in query.items() if value is not None})
    return f"{path}?{given}" if given else path


def problem_page(request: Request, status: int, message: str) -> Response:
    if status == HTTPStatus.UNAUTHORIZED:
        here = request.url.path + (f"?{request.url.query}" if request.url.query else "")
        return see_other(link("/sign-in", next=here if request.method == "GET" and here != "/" else None))
    return render(request, "problem", status, title=HTTPStatus(status).phrase, message=message)


@cache
def _templates() -> jinja2.Environment:
    templates = environment(jinja2.PackageLoader("mkb.services.api.web"))
    assets = (file for package in STATIC_PACKAGES for file in files(package).joinpath("static").iterdir())
    # `release` goes in each asset's address, so that no browser keeps an earlier release's assets.
    templates.globals.update(link=link, release=digest(*sorted(file.read_bytes() for file in assets))[:8])
    return templates
