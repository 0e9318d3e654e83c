"""Puts the API together."""

from importlib.metadata import version

from fastapi import APIRouter, FastAPI, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from sqlalchemy import select

from mkb.farm.storage.room import DiskFull
from mkb.services.api import boards, errors, jobs, kernels, models, resources, runs
from mkb.services.api.backend import Backend, Bearer, Farm
from mkb.services.api.bodies import BoundedBodies
from mkb.services.api.metrics import FarmMetrics, check_scraper
from mkb.services.api.web import site
from mkb.services.api.web.rendering import problem_page

_operations = APIRouter(tags=["operations"])


@_operations.get("/healthz")
def check_health(farm: Farm) -> dict[str, str]:
    """Check the farm's health. The answer is 200 while the database answers and the disk has room for a job."""
    farm.check_room()
    if farm.database.was_full:
        raise DiskFull
    with farm.database.read() as tx:
        tx.execute(select(1))
    return {"status": "ok"}


@_operations.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def get_metrics(farm: Farm, bearer: Bearer) -> Response:
    """Get the farm's metrics for Prometheus, with an admin's token or with MKB_METRICS_TOKEN."""
    with farm.database.read() as tx:
        check_scraper(tx, farm.settings, bearer.credentials if bearer else "")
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
    app.add_middleware(BoundedBodies, backend)
    app.include_router(_operations)
    for router in (jobs.router, runs.router, models.router, kernels.router, boards.router, resources.router):
        app.include_router(router, prefix="/v1")
    site.install(app)
    return app
