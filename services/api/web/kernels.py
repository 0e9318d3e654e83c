"""The list of published kernels."""

from fastapi import APIRouter, Request, Response

from mkb.farm.accounts import publishing
from mkb.farm.schema import JobId, Name
from mkb.services.api.backend import Farm
from mkb.services.api.web.rendering import render
from mkb.services.api.web.visitors import Visitor

router = APIRouter()


@router.get("/kernels")
def list_kernels(
    request: Request, farm: Farm, _: Visitor, task: Name | None = None, before: JobId | None = None
) -> Response:
    with farm.database.read() as tx:
        kernels, older = publishing.list_published(tx, task=task, before=before, limit=50)
    return render(request, "kernels", kernels=kernels, older=older, task=task)
