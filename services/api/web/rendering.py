"""Renders templates as responses."""

from functools import cache
from http import HTTPStatus
from urllib.parse import urlencode, urlsplit

import jinja2
from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from mkb.reports.html import environment
from mkb.services.api.web.assets import address_of
from mkb.services.api.web.choosing import facets_around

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

    The template also gets what `visitors.identify` has noted of the request.
    """
    known = {name: getattr(request.state, name, None) for name in ("visitor", "csrf", "session", "owner")}
    page = _templates().get_template(f"{template}.html.j2").render(known | values, path=request.url.path)
    return HTMLResponse(page, status, _HEADERS)


def see_other(path: str) -> RedirectResponse:
    return RedirectResponse(path, HTTPStatus.SEE_OTHER)


def link(path: str, **query: object) -> str:
    given = urlencode({name: value for name, value in query.items() if value is not None})
    return f"{path}?{given}" if given else path


def problem_page(request: Request, status: int, message: str) -> Response:
    if status == HTTPStatus.UNAUTHORIZED:
        return see_other(link("/sign-in", next=_page_of(request)))
    return render(request, "problem", status, title=HTTPStatus(status).phrase, message=message)


def _page_of(request: Request) -> str | None:
    """Returns the page to come back to after signing in: the page that was asked for, or that a form was on."""
    try:
        address = urlsplit(str(request.url) if request.method == "GET" else request.headers.get("Referer", ""))
    except ValueError:
        return None
    page = address.path + (f"?{address.query}" if address.query else "")
    return page if page not in ("", "/") else None


@cache
def _templates() -> jinja2.Environment:
    templates = environment(jinja2.PackageLoader("mkb.services.api.web"))
    templates.globals.update(link=link, asset=address_of, facets_around=facets_around)
    return templates
