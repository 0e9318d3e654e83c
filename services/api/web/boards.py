"""The front page, which is a leaderboard, and the list of all boards."""

import math
from itertools import groupby

from fastapi import APIRouter, Request, Response

from mkb.farm.boards import reading
from mkb.farm.boards.board import boards_of_team, list_boards
from mkb.farm.boards.csv import Sheet
from mkb.farm.boards.ranking import figure_of
from mkb.farm.boards.schema import Measure, Scores
from mkb.farm.boards.scorecard import categories_of, tasks_of
from mkb.farm.schema import Name
from mkb.services.api.backend import Farm
from mkb.services.api.boards import BoardQuery, get_leaderboard_csv
from mkb.services.api.web.choosing import Wished, choose_board
from mkb.services.api.web.rendering import render
from mkb.services.api.web.visitors import Visitor

router = APIRouter()


@router.get("/")
def show_board(
    request: Request, farm: Farm, who: Visitor, wish: Wished, by: Measure = "fast_1.0", category: Name | None = None
) -> Response:
    with farm.database.read() as tx:
        chosen, boards = choose_board(tx, wish)
        if not chosen:
            return render(request, "no_board", boards=boards)
        leaderboard = reading.read_leaderboard(tx, who, chosen, reading.View(by=by, category=category))
    edition = chosen.suite, chosen.catalog_version
    figures = (figure_of(by, each.scores) for each in (*leaderboard.teams, *leaderboard.solvers))
    return render(
        request,
        "board",
        **dict(leaderboard),
        boards=boards,
        categories=categories_of(*edition),
        task_count=sum(category in (None, its) for its in tasks_of(*edition).values()),
        holders=[list(tied) for _, tied in groupby(leaderboard.records, lambda record: record.task)],
        longest_bar=max((figure.high for figure in figures if figure), default=0) or 1,
        figure_of=figure_of,
        heat=_heat,
    )


@router.get("/boards")
def show_boards(request: Request, farm: Farm, who: Visitor) -> Response:
    with farm.database.read() as tx:
        return render(request, "boards", boards=list_boards(tx), ours=boards_of_team(tx, who.team.id))


@router.get("/leaderboards/{id}/{sheet}.csv")
def download_board(id: str, sheet: Sheet, view: BoardQuery, farm: Farm, who: Visitor) -> Response:
    return get_leaderboard_csv(id, sheet, view, farm, who)


def _heat(measure: Measure, scores: Scores) -> float:
    """Returns how strongly to colour a cell, from 0 to 1.

    A mean speedup is scaled from half the engine's speed to 8 times that speed, and a share by its square root.
    """
    figure = figure_of(measure, scores)
    value = 0 if not figure else (math.log2(figure.value) + 1) / 4 if measure == "geomean" else figure.value**0.5
    return round(min(1, max(0, value)), 2)
