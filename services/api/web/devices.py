"""The devices' page."""

from fastapi import APIRouter, Request, Response

from mkb.farm.fleet.activity import read_activity
from mkb.farm.queue import jobs
from mkb.services.api.backend import Farm
from mkb.services.api.web.rendering import render
from mkb.services.api.web.visitors import Visitor

router = APIRouter()


@router.get("/devices")
def show_devices(request: Request, farm: Farm, who: Visitor) -> Response:
    with farm.database.read() as tx:
        waiting = jobs.list_jobs(tx, who, jobs.JobFilter(state="queued", rechecks=True, limit=10))
        return render(request, "devices", activity=read_activity(tx, who), waiting=waiting)
