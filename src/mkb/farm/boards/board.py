"""Finds and creates boards. There is a board for each version of the catalog and set of Conditions."""

from sqlalchemy import select

from mkb.errors import MkbError
from mkb.farm.boards.schema import Board
from mkb.farm.boards.scorecard import tasks_of
from mkb.farm.boards.tables import BoardRow
from mkb.farm.storage import documents
from mkb.farm.storage.database import Transaction
from mkb.frozen import digest
from mkb.judge.evaluation import Conditions, Evaluation
from mkb.kernels.kernel import Kernel
from mkb.pipeline.conditions import are_current
from mkb.tasks import catalog


def board_for(tx: Transaction, version: int | None, conditions: Conditions) -> BoardRow | None:
    """Returns the board for a catalog version and conditions, or None if such results do not rank.

    Creates the board if it is new.
    """
    if conditions.timing != "measured" or not tasks_of(version):
        return None
    for row in tx.scalars(select(BoardRow).where(BoardRow.catalog_version == version)):
        if documents.load(Conditions, row.conditions) == conditions:
            return row
    name = digest(str(version), conditions.model_dump_json())[:12]
    tx.add(row := BoardRow(id=name, catalog_version=version, conditions=documents.dump(conditions)))
    tx.flush()
    return row


def is_adapted(kernel: Kernel, evaluation: Evaluation) -> bool:
    """Returns whether the kernel is a portable kernel that ran inside MNN.

    The mnn form's boards rank only kernels that were written against MNN.
    """
    return evaluation.conditions.form == "mnn" and kernel.form == "portable" and evaluation.compiled


def list_boards(tx: Transaction) -> list[Board]:
    """Returns all boards: the open boards of this release first, and within each group the most used first."""
    boards = map(_describe, tx.scalars(select(BoardRow)))
    return sorted(boards, key=lambda board: (board.closed, -board.evaluations, board.id))


def find_board(tx: Transaction, name: str) -> Board:
    if name.isalnum() and (row := tx.get(BoardRow, name)):
        return _describe(row)
    raise MkbError("unknown_board", f"there is no leaderboard {name[:100]!r}; GET /v1/leaderboards lists them")


def _describe(row: BoardRow) -> Board:
    conditions = documents.load(Conditions, row.conditions)
    return Board(
        id=row.id,
        catalog_version=row.catalog_version,
        conditions=conditions,
        evaluations=row.evaluations,
        closed=row.catalog_version != catalog.OPERATORS.version or not are_current(conditions),
    )
