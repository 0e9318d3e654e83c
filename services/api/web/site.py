"""Puts the pages together."""

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from mkb.services.api.web import boards, devices, jobs, runs, sign_in, tasks
from mkb.services.api.web.rendering import STATIC_PACKAGES


def install(app: FastAPI) -> None:
    for pages in (sign_in, boards, tasks, jobs, runs, devices):
        app.include_router(pages.router, include_in_schema=False)
    app.mount("/static", StaticFiles(packages=[(package, "static") for package in STATIC_PACKAGES]))
