"""Submits rechecks, which measure each new best kernel again.

The kernel's author may have chosen the seed, and the best of many timings is too optimistic.
"""

from contextlib import suppress

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import aliased

from mkb.errors import MkbError
from mkb.farm.boards.board import find_board
from mkb.farm.boards.tables import BestRow, ResultRow
from mkb.farm.queue import intake
from mkb.farm.queue.handover import JobSpec
from mkb.farm.schema import EvaluationRequest
from mkb.farm.storage import content, documents
from mkb.farm.storage.database import Transaction
from mkb.farm.storage.tables import JobRow

_LOOK_AGAIN_S = 60


def due(tx: Transaction) -> ColumnElement[bool]:
    return BestRow.challenger.is_not(None) & ~BestRow.stale & (BestRow.look_at <= tx.now)


def submit_rechecks(tx: Transaction, most: int) -> None:
    """Submits rechecks for the challengers that are due.

    For each task, a team has one recheck at a time, of its fastest new kernel.
    """
    challenged = tx.scalars(select(BestRow).where(due(tx)).order_by(BestRow.challenger).limit(most)).all()
    under_way = _under_way(tx) if challenged else set()
    for best in challenged:
        board, best.look_at = find_board(tx, best.board), tx.now + _LOOK_AGAIN_S
        if board.closed:  # An upgrade closed the board while the challenger waited.
            best.stale = True
        elif (best.board, best.task, best.team_id) not in under_way:
            original, conditions = tx.get_one(JobRow, best.challenger), board.conditions
            with suppress(MkbError):  # The device is offline, or the team has no device time left today.
                request = EvaluationRequest.of(
                    task=best.task,
                    files=content.get_kernel(tx, original.source).files,
                    **documents.load(JobSpec, original.order).measuring | {"target": conditions.device},
                    compiler=conditions.compiler,
                )
                intake.submit_recheck(tx, original, request)


def _under_way(tx: Transaction) -> set[tuple[str, str, int]]:
    recheck = aliased(JobRow)
    originals = select(recheck.recheck_of).where(recheck.recheck_of.is_not(None), recheck.scored_at.is_(None))
    query = select(ResultRow.board, ResultRow.task, ResultRow.team_id).join(JobRow).where(JobRow.id.in_(originals))
    return {(board, task, team_id) for board, task, team_id in tx.execute(query)}
