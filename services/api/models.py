"""Routes for timing whole models."""

from fastapi import APIRouter, Request

from mkb.farm.schema import JobSummary, ModelRequest, StoredFile
from mkb.farm.storage import content
from mkb.services.api.backend import CurrentCaller, Farm
from mkb.services.api.jobs import Key, submit

router = APIRouter(tags=["races"])

_BYTES = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}


@router.post("/race-files", status_code=201, openapi_extra={"requestBody": {"required": True, "content": _BYTES}})
async def upload_race_file(request: Request, farm: Farm, who: CurrentCaller) -> StoredFile:
    """Store a file for your team's model jobs, until the farm is next pruned. Its id is made from its content."""

    def store(body: bytes) -> StoredFile:
        with farm.database.write() as tx:
            return StoredFile(id=content.put_model_file(tx, who.team.id, body))

    farm.check_room()
    return await farm.upload_checkers.receive(who.team, request, store)


@router.post("/races", status_code=202)
async def submit_race(request: ModelRequest, farm: Farm, who: CurrentCaller, idempotency_key: Key = None) -> JobSummary:
    """Time or profile a whole model, as `mkb optimize` does."""
    return await submit(request, farm, who, idempotency_key)
