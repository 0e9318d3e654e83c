"""Routes that publish kernels, and list the kernels that a team may read."""

from typing import Annotated

from fastapi import APIRouter, Query

from mkb.farm.accounts import publishing
from mkb.farm.schema import KernelPage, Publication
from mkb.services.api.backend import CurrentCaller, Farm

router = APIRouter(tags=["kernels"])


@router.get("/kernels")
def list_kernels(wanted: Annotated[publishing.KernelFilter, Query()], farm: Farm, who: CurrentCaller) -> KernelPage:
    """List your team's evaluations and the evaluations of published kernels, with their sources, newest first."""
    with farm.database.read() as tx:
        return publishing.list_kernels(tx, who.team, wanted)


@router.put("/jobs/{id}/publication")
def publish(id: str, farm: Farm, who: CurrentCaller) -> Publication:
    """Let every team read an evaluation's kernel, or all of a run's. Prompts and replies stay private."""
    with farm.database.write() as tx:
        return publishing.set_published(tx, who.team, id, published=True)


@router.delete("/jobs/{id}/publication")
def withdraw(id: str, farm: Farm, who: CurrentCaller) -> Publication:
    """Make an evaluation's kernel, or all of a run's, private again."""
    with farm.database.write() as tx:
        return publishing.set_published(tx, who.team, id, published=False)
