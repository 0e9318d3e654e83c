"""Puts the API together."""

from importlib.metadata import version

from fastapi import APIRouter, FastAPI, HTTPException, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from sqlalchemy import select
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mkb.farm.schema import MAX_TASK_BYTES
from mkb.services.api import boards, errors, jobs, kernels, models, resources, runs
from mkb.services.api.backend import Backend, Farm
from mkb.services.api.metrics import FarmMetrics
from mkb.services.api.web import site
from mkb.services.api.web.rendering import problem_page

MAX_BODY_BYTES = 8 << 20  # Room for the largest kernel, however JSON escapes it.

_operations = APIRouter(tags=["operations"])


@_operations.get("/healthz")
def check_health(farm: Farm) -> dict[str, str]:
    """Check the farm's health. The answer is 200 while the database answers, which is all that taking a job needs."""
    with farm.database.read() as tx:
        tx.execute(select(1))
    return {"status": "ok"}


@_operations.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def get_metrics(farm: Farm) -> Response:
    with farm.database.read() as tx:
        return Response(generate_latest(FarmMetrics(tx)), media_type=CONTENT_TYPE_LATEST)


def make_app(backend: Backend) -> FastAPI:
    app = FastAPI(
        title="MobileKernelBench",
        version=version("mobilekernelbench"),
        responses=errors.RESPONSES,
        generate_unique_id_function=lambda route: route.name,
        # FastAPI's documentation pages load their scripts from the internet.
        docs_url=None,
        redoc_url=None,
    )
    app.state.backend = backend
    errors.install(app, problem_page)
    app.add_middleware(_limiting_bodies)
    app.include_router(_operations)
    for router in (jobs.router, runs.router, models.router, kernels.router, boards.router, resources.router):
        app.include_router(router, prefix="/v1")
    site.install(app)
    return app


def _limiting_bodies(app: ASGIApp) -> ASGIApp:
    """Wraps the app with a limit on the size of request bodies.

    Starlette's own limit answers in plain text, which is not our error format.
    """

    async def limited(scope: Scope, receive: Receive, send: Send) -> None:
        limit = MAX_TASK_BYTES if scope["path"] in ("/v1/tasks", "/v1/race-files") else MAX_BODY_BYTES
        declared, received = int(Headers(scope=scope).get("Content-Length", 0)), 0

        async def receive_within_limit() -> Message:
            nonlocal received
            if declared <= limit:
                message = await receive()
                received += len(message.get("body", b""))
                if received <= limit:
                    return message
            raise HTTPException(413, f"the body of this request may have up to {limit >> 20} MiB; send less")

        await app(scope, receive_within_limit, send)

    return limited
