"""Finds and creates boards. There is a board for each version of a suite and set of Conditions."""

from sqlalchemy import select

from mkb.errors import MkbError
from mkb.farm.boards.schema import Board
from mkb.farm.boards.scorecard import tasks_of
from mkb.farm.boards.tables import BoardRow, TeamScoreRow
from mkb.farm.storage import documents
from mkb.farm.storage.database import Transaction
from mkb.frozen import digest
from mkb.judge.evaluation import Conditions, Evaluation
from mkb.kernels.kernel import Kernel
from mkb.pipeline.conditions import are_current
from mkb.tasks import catalog


def board_for(tx: Transaction, suite: str | None, version: int | None, conditions: Conditions) -> BoardRow | None:
    """Returns the board for a suite's version and conditions, or None if such results do not rank.

    Creates the board if it is new.
    """
    if conditions.timing != "measured" or not tasks_of(suite, version):
        return None
    for row in tx.scalars(select(BoardRow).where(BoardRow.suite == suite, BoardRow.catalog_version == version)):
        if documents.load(Conditions, row.conditions) == conditions:
            return row
    name = digest(f"{suite} {version}", conditions.model_dump_json())[:12]
    tx.add(row := BoardRow(id=name, suite=suite, catalog_version=version, conditions=documents.dump(conditions)))
    tx.flush()
    return row


def is_adapted(kernel: Kernel, evaluation: Evaluation) -> bool:
    """Returns whether the kernel is a portable kernel that ran inside MNN.

    The mnn form's boards rank only kernels that were written against MNN.
    """
    return evaluation.conditions.form == "mnn" and kernel.form == "portable" and evaluation.compiled


def list_boards(tx: Transaction) -> list[Board]:
    """Returns all boards: the open ones first, then those of the default suite, and then the most used."""
    boards = map(_describe, tx.scalars(select(BoardRow)))
    return sorted(
        boards, key=lambda board: (board.closed, board.suite != catalog.OPERATORS.name, -board.evaluations, board.id)
    )


def boards_of_team(tx: Transaction, team_id: int) -> set[str]:
    """Returns the ids of the boards on which the team has a score."""
    return set(tx.scalars(select(TeamScoreRow.board).where(TeamScoreRow.team_id == team_id)))


def find_board(tx: Transaction, name: str) -> Board:
    if name.isalnum() and (row := tx.get(BoardRow, name)):
        return _describe(row)
    raise MkbError("unknown_board", f"there is no leaderboard {name[:100]!r}; GET /v1/leaderboards lists them")


def _describe(row: BoardRow) -> Board:
    conditions = documents.load(Conditions, row.conditions)
    suite = catalog.SUITES.get(row.suite)
    return Board(
        id=row.id,
        suite=row.suite,
        catalog_version=row.catalog_version,
        conditions=conditions,
        evaluations=row.evaluations,
        closed=not (suite and row.catalog_version == suite.version and are_current(conditions)),
    )
