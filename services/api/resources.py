"""Routes for what jobs use: tasks, devices, workers and quotas."""

from typing import Annotated

from fastapi import APIRouter, Query, Request

from mkb.errors import MkbError
from mkb.farm.accounts import teams
from mkb.farm.fleet.fleet import Fleet
from mkb.farm.schema import DeviceInfo, FarmOptions, Name, Offer, TaskInfo, TeamInfo, WorkerInfo
from mkb.farm.storage import content
from mkb.services.api.backend import CurrentCaller, Farm
from mkb.services.api.inspection import inspect_upload
from mkb.tasks import catalog

router = APIRouter(tags=["resources"])

_UPLOAD = {
    "application/octet-stream": {"schema": {"type": "string", "format": "binary", "description": "An ONNX file."}},
    "application/json": {"schema": {"type": "object", "description": "A Task, as the Python client sends it."}},
}


@router.post("/tasks", status_code=201, openapi_extra={"requestBody": {"required": True, "content": _UPLOAD}})
async def upload_task(
    request: Request,
    farm: Farm,
    who: CurrentCaller,
    name: Annotated[Name | None, Query(description="What results call it. Default: the name in its metadata.")] = None,
) -> TaskInfo:
    """Add a task for your team. Its id is made from its content."""
    media_type = request.headers.get("Content-Type", "")
    if media_type.startswith("multipart/"):
        raise MkbError("bad_task", "send the ONNX file as the whole body, as `curl --data-binary @FILE` does")
    is_json = media_type.startswith("application/json")

    def store(body: bytes) -> TaskInfo:
        upload = inspect_upload(body, name, is_json=is_json)
        with farm.database.write() as tx:
            return content.put_task(tx, who.team.id, upload)

    farm.check_room()
    return await farm.upload_checkers.receive(who.team, request, store)


@router.get("/tasks")
def list_tasks(farm: Farm, who: CurrentCaller, suite: str = "operators") -> list[TaskInfo]:
    """List the tasks of a suite, `operators`, `blocks` or `quantized`, and then your team's uploads."""
    listed = catalog.listings(catalog.suite_named(suite))
    with farm.database.read() as tx:
        return content.list_tasks(tx, who.team.id, listed)


@router.get("/devices")
def list_devices(farm: Farm, who: CurrentCaller) -> list[DeviceInfo]:
    """List the devices that your team may use. An admin sees all devices."""
    with farm.database.read() as tx:
        return Fleet(tx, None if who.admin else who.team).describe_devices()


@router.get("/workers")
def list_workers(farm: Farm, who: CurrentCaller) -> list[WorkerInfo]:
    """List the workers, with the builders' compilers and forms, and the models that the agent workers allow."""
    with farm.database.read() as tx:
        return Fleet(tx, who.team).describe_workers()


@router.get("/offer")
def get_offer(options: Annotated[FarmOptions, Query()], farm: Farm, who: CurrentCaller) -> Offer:
    """Get the CPU and the conditions that a target stands for."""
    with farm.database.read() as tx:
        return Fleet(tx, who.team).offer(options)


@router.get("/teams")
def list_teams(farm: Farm, who: CurrentCaller) -> list[TeamInfo]:
    """Get your team's quotas, and what the team has spent today. An admin sees every team."""
    with farm.database.read() as tx:
        return [teams.describe_team(tx, team) for team in (teams.all_teams(tx) if who.admin else [who.team])]
