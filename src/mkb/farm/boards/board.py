"""There is a board for each version of the catalog and set of Conditions."""

import json

from sqlalchemy import select

from mkb.errors import MkbError
from mkb.farm.boards.schema import Board
from mkb.farm.boards.scorecard import tasks_of
from mkb.farm.boards.tables import BoardRow
from mkb.farm.database import Transaction
from mkb.frozen import digest
from mkb.judge.evaluation import JUDGE_VERSION, Conditions, Evaluation
from mkb.kernel import Kernel
from mkb.mnn import wheel
from mkb.tasks import catalog


def board_for(tx: Transaction, version: int | None, conditions: Conditions) -> BoardRow | None:
    """Makes it, if it is new. None where such results do not rank."""
    if conditions.emulated or not tasks_of(version):
        return None
    # Without defaults, so that a field that Conditions gains leaves the id as it is.
    name = digest(str(version), json.dumps(conditions.model_dump(exclude_defaults=True), sort_keys=True))[:12]
    if not (row := tx.get(BoardRow, name)):
        tx.add(row := BoardRow(id=name, catalog_version=version, conditions=conditions.model_dump_json()))
        tx.flush()
    return row


def is_adapted(kernel: Kernel, evaluation: Evaluation) -> bool:
    """Whether it is a portable kernel that ran inside MNN. The mnn form's boards are for those written against MNN."""
    return evaluation.conditions.form == "mnn" and kernel.form == "portable" and evaluation.compiled


def list_boards(tx: Transaction) -> list[Board]:
    """Those of this release first, and then the most used."""
    boards = map(_describe, tx.scalars(select(BoardRow)))
    return sorted(boards, key=lambda board: (board.closed, -board.evaluations, board.id))


def find_board(tx: Transaction, name: str) -> Board:
    if name.isalnum() and (row := tx.get(BoardRow, name)):
        return _describe(row)
    raise MkbError("unknown_board", f"there is no leaderboard {name[:100]!r}; GET /v1/leaderboards lists them")


def _describe(row: BoardRow) -> Board:
    conditions = Conditions.model_validate_json(row.conditions)
    return Board(
        id=row.id,
        catalog_version=row.catalog_version,
        conditions=conditions,
        evaluations=row.evaluations,
        closed=(row.catalog_version, conditions.judge, conditions.mnn)
        != (catalog.VERSION, JUDGE_VERSION, wheel.VERSION),
    )
