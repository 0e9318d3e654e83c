"""Puts the pages together."""

from fastapi import FastAPI

from mkb.services.api.web import assets, boards, devices, jobs, kernels, runs, sign_in, tasks


def install(app: FastAPI) -> None:
    for pages in (assets, sign_in, boards, tasks, kernels, jobs, runs, devices):
        app.include_router(pages.router, include_in_schema=False)
