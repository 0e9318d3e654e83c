"""Has each new best measured again: its author may have chosen its seed, and the best of many timings flatters."""

from contextlib import suppress

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import aliased

from mkb.errors import MkbError
from mkb.farm import content, intake
from mkb.farm.boards.board import find_board
from mkb.farm.boards.tables import BestRow, ResultRow
from mkb.farm.database import Transaction
from mkb.farm.handover import Order
from mkb.farm.schema import EvaluationRequest
from mkb.farm.tables import JobRow

_LOOK_AGAIN_S = 60


def due(tx: Transaction) -> ColumnElement[bool]:
    return BestRow.challenger.is_not(None) & ~BestRow.stale & (BestRow.look_at <= tx.now)


def order_rechecks(tx: Transaction, most: int) -> int:
    """A team has one at a time for each task, of its best claim. Returns how many challengers it looked at."""
    challenged = tx.scalars(select(BestRow).where(due(tx)).order_by(BestRow.challenger).limit(most)).all()
    under_way = _under_way(tx) if challenged else set()
    for best in challenged:
        board, best.look_at = find_board(tx, best.board), tx.now + _LOOK_AGAIN_S
        if board.closed:  # By an upgrade, while it waited.
            best.stale = True
        elif (best.board, best.task, best.team_id) not in under_way:
            original, conditions = tx.get_one(JobRow, best.challenger), board.conditions
            with suppress(MkbError):  # The device is away, or the team has no device time left today.
                request = EvaluationRequest.of(
                    task=best.task,
                    files=content.get_kernel(tx, original.source).files,
                    timeout=Order.model_validate_json(original.order).timeout,
                    target=conditions.device,
                    form=conditions.form,
                    isa=conditions.isa,
                    threads=conditions.threads,
                    compiler=conditions.compiler,
                )
                intake.submit_recheck(tx, original, request)
    return len(challenged)


def _under_way(tx: Transaction) -> set[tuple[str, str, int]]:
    recheck = aliased(JobRow)
    originals = select(recheck.recheck_of).where(recheck.recheck_of.is_not(None), recheck.scored_at.is_(None))
    query = select(ResultRow.board, ResultRow.task, ResultRow.team_id).join(JobRow).where(JobRow.id.in_(originals))
    return {(board, task, team_id) for board, task, team_id in tx.execute(query)}
