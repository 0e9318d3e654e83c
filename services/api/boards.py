"""Routes for the leaderboards."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from mkb.farm.boards import board, reading
from mkb.farm.boards.csv import Sheet, render_csv
from mkb.farm.boards.schema import Board, Leaderboard
from mkb.services.api.backend import CurrentCaller, Farm

router = APIRouter(prefix="/leaderboards", tags=["leaderboards"])

BoardQuery = Annotated[reading.View, Query()]


@router.get("")
def list_leaderboards(farm: Farm, who: CurrentCaller) -> list[Board]:
    """List the leaderboards: this release's first, then the default suite's, and then the most used.

    There is a leaderboard for each version of a suite and set of conditions.
    """
    with farm.database.read() as tx:
        return board.list_boards(tx)


@router.get("/{id}")
def get_leaderboard(id: str, view: BoardQuery, farm: Farm, who: CurrentCaller) -> Leaderboard:
    """Get the ranked teams, the ranked pairs of a model and a solver, and the fastest kernel for each task."""
    with farm.database.read() as tx:
        return reading.read_leaderboard(tx, who, board.find_board(tx, id), view)


@router.get("/{id}/{sheet}.csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}})
def get_leaderboard_csv(id: str, sheet: Sheet, view: BoardQuery, farm: Farm, who: CurrentCaller) -> Response:
    text = render_csv(get_leaderboard(id, view, farm, who), sheet)
    saved_as = {"Content-Disposition": f'attachment; filename="{sheet}-{id}.csv"'}
    return Response(text, media_type="text/csv", headers=saved_as)
